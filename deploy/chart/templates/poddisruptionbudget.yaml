{{- if gt (int .Values.replicas) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "larder.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "larder.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  # While the catalog is down no pod is ready, which must not hold up the draining of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "larder.selector" . | nindent 6 }}
{{- end }}
