# Secrets are never values. Each {name, key} below refers to a Secret in the release's namespace.

image:
  # Required, with a tag or a digest. No image is published: build deploy/Dockerfile and push it.
  repository: ""
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: [] # names

# More than one needs both database and storage.
replicas: 1

# Required: the token that has every permission.
adminToken: {name: "", key: admin-token}
# A postgres:// URL. Without it, the catalog is SQLite on the persistent volume.
database: {name: "", key: database}
# Keys that sign links, with commas between. Without them, one kept in the catalog does.
linkKeys: {name: "", key: link-keys}
# An origins file. The Secret's other keys, such as a caFile, are mounted beside it.
origins: {name: "", key: origins.yaml}
# A kubernetes.io/tls Secret, if the pods themselves are to serve HTTPS.
tls: {name: ""}

# An s3:// or minio:// URL. Without it, the blobs are on the persistent volume.
storage: ""

# Flags of `larder serve`, by name. public-url defaults to the Ingress's address.
settings:
  log-format: json
  max-blob-size: 10GiB
  max-temp-size: 20GiB
  disk-cache: 10GiB

# Names of Secrets whose keys become variables: AWS_ACCESS_KEY_ID, PGPASSWORD, those of an origins file.
envFromSecrets: []
# Variables that are no secret, such as HTTPS_PROXY: http://proxy.example:3128
env: {}

# The data folder while it holds the catalog or the blobs. Uninstalling keeps the claim.
persistence:
  size: 100Gi
  storageClass: ""
  existingClaim: ""

# The data folder otherwise, an emptyDir. Keep it above max-temp-size plus disk-cache, or the pod is evicted.
scratch:
  size: 32Gi

service:
  type: ClusterIP
  port: 8256
  annotations: {}

ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

serviceAccount:
  annotations: {} # such as a cloud role that may use the bucket

resources:
  requests: {cpu: 250m, memory: 256Mi}
  limits: {memory: 1Gi}

# Where the platform assigns ids, set runAsUser, runAsGroup and fsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
extraVolumes: []
extraVolumeMounts: []
