apiVersion: v1
kind: Service
metadata:
  name: {{ include "larder.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "larder.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "larder.selector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ .Values.service.port }}
      targetPort: http
      appProtocol: {{ empty .Values.tls.name | ternary "http" "https" }}
