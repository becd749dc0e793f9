set: workstations
artifacts:
  - name: editor
    url: https://vendor.example/editor-4.2.pkg
    sha256: f0c2b974b5cf876fde488eadda7d05e4783f59e1080b05d4b09b5f18392612f0
  - name: agent
    url: https://vendor.example/agent-7.1.deb
    sha256: 7d654832b189ebe702b7857cddc91ccb2cbd7be216ae37387f0729ad99860741
