{{- if .Values.serviceMonitor.enabled }}
# The metrics need no token, so they have a Service of their own that no load balancer exposes.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "larder.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "larder.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector: {{- include "larder.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9256, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "larder.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "larder.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  jobLabel: app.kubernetes.io/name # The alert rules look for job="larder".
  selector:
    matchLabels:
      {{- include "larder.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
