# Three replicas on Postgres and S3, with every optional part.
image: {repository: registry.example/larder, tag: v1.2.3, pullSecrets: [registry]}
replicas: 3
adminToken: {name: larder}
database: {name: larder}
linkKeys: {name: larder}
origins: {name: larder-origins}
tls: {name: larder-pod-tls}
storage: s3://artifacts?region=eu-west-1
settings:
  allow-net: [10.20.0.0/16, 10.30.0.0/16]
  keep-revisions: 20
envFromSecrets: [larder-aws]
env: {HTTPS_PROXY: "http://proxy.example:3128"}
ingress: {enabled: true, host: larder.example, className: public, tlsSecret: larder-tls}
serviceMonitor: {enabled: true, labels: {release: prometheus}}
podLabels: {team: platform}
podAnnotations: {example.com/owner: platform}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: dedicated, operator: Exists}]
extraVolumes: [{name: ca, configMap: {name: corporate-ca}}]
extraVolumeMounts: [{name: ca, mountPath: /etc/corporate, readOnly: true}]
