{{- /* What values.schema.json could refuse too, but not explain. */ -}}
{{- if not .Values.image.repository }}
  {{- fail "set image.repository: no image is published, so build deploy/Dockerfile and push it" }}
{{- end }}
{{- if not (or .Values.image.tag .Values.image.digest) }}
  {{- fail "set image.tag or image.digest" }}
{{- end }}
{{- if not .Values.adminToken.name }}
  {{- fail "set adminToken.name to a Secret: with no token, Larder listens only on loopback" }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) (not (include "larder.stateless" .)) }}
  {{- fail "several replicas must share Postgres and a bucket: set database.name and storage" }}
{{- end }}
{{- if and .Values.ingress.enabled (not .Values.ingress.host) }}
  {{- fail "set ingress.host" }}
{{- end }}
