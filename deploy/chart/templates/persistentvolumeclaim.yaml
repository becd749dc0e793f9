{{- if not (or (include "larder.stateless" .) .Values.persistence.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "larder.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "larder.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep # A blob may be the last copy of a file.
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.persistence.size }}}
{{- end }}
