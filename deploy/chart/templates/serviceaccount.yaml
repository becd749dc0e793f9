# It has no role: the service never calls Kubernetes.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "larder.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "larder.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
