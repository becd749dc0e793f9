set: workstations
artifacts:
  - name: editor
    url: https://vendor.example/editor-4.2.pkg
    sha256: f0c2b974b5cf876fde488eadda7d05e4783f59e1080b05d4b09b5f18392612f0
  - name: agent
    url: https://vendor.example/agent-7.2.deb
    sha256: c0a27407e39a1e6d4702b54fe90168ac6b9af9ac6d2d846137d50d539a3d7f28
