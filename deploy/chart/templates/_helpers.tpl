{{/* The name of the release's objects, with room for "-metrics". */}}
{{- define "larder.name" -}}
{{- contains "larder" .Release.Name | ternary .Release.Name (print .Release.Name "-larder") | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{- define "larder.selector" -}}
app.kubernetes.io/name: larder
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "larder.labels" -}}
{{ include "larder.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ print .Chart.Name "-" .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* Not empty if a pod holds nothing that must last. */}}
{{- define "larder.stateless" -}}
{{- if and .Values.database.name .Values.storage }}true{{ end -}}
{{- end -}}

{{- define "larder.image" -}}
{{- .repository }}{{ with .tag }}:{{ . }}{{ end }}{{ with .digest }}@{{ . }}{{ end -}}
{{- end -}}

{{/* The flags of serve, as a YAML map. */}}
{{- define "larder.flags" -}}
{{- $flags := deepCopy .Values.settings -}}
{{- with .Values.storage }}{{ $_ := set $flags "storage" . }}{{ end -}}
{{- with .Values.ingress -}}
  {{- if and .enabled (not (hasKey $flags "public-url")) -}}
    {{- $_ := set $flags "public-url" (print (empty .tlsSecret | ternary "http://" "https://") .host) -}}
  {{- end -}}
{{- end -}}
{{- if .Values.origins.name }}{{ $_ := set $flags "origins" (print "/etc/larder/origins/" .Values.origins.key) }}{{ end -}}
{{- if .Values.tls.name -}}
  {{- $_ := merge $flags (dict "tls-cert" "/etc/larder/tls/tls.crt" "tls-key" "/etc/larder/tls/tls.key") -}}
{{- end -}}
{{- toYaml $flags -}}
{{- end -}}
