{{- $stateless := include "larder.stateless" . -}}
{{- $scheme := empty .Values.tls.name | ternary "HTTP" "HTTPS" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "larder.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "larder.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $stateless }}
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- else }}
    type: Recreate # The volume attaches to one node at a time.
    {{- end }}
  selector:
    matchLabels: {{- include "larder.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "larder.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "larder.name" . }}
      automountServiceAccountToken: false
      enableServiceLinks: false # Their variables would begin with LARDER_ too.
      terminationGracePeriodSeconds: 35 # the sleep below, and 20 s for requests under way
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: larder
          image: {{ include "larder.image" .Values.image | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --data=/data
            - --listen=:8256
            - --metrics-listen=:9256
            {{- range $flag, $value := include "larder.flags" . | fromYaml }}
            {{- range kindIs "slice" $value | ternary $value (list $value) }}
            - {{ printf "--%s=%v" $flag . | quote }}
            {{- end }}
            {{- end }}
          env:
            {{- $secrets := dict "LARDER_ADMIN_TOKEN" .Values.adminToken "LARDER_DATABASE" .Values.database "LARDER_LINK_KEY" .Values.linkKeys }}
            {{- range $name, $secret := $secrets }}
            {{- if $secret.name }}
            - name: {{ $name }}
              valueFrom:
                secretKeyRef: {{ toJson $secret }}
            {{- end }}
            {{- end }}
            {{- range $name, $value := .Values.env }}
            - name: {{ quote $name }}
              value: {{ quote $value }}
            {{- end }}
          {{- with .Values.envFromSecrets }}
          envFrom:
            {{- range . }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8256}
            - {name: metrics, containerPort: 9256}
          # Larder listens once it has migrated the schema.
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 300
          # Not /readyz: a restart does nothing for a catalog or a bucket that is down.
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 4 # Larder gives its own checks 3 s.
          lifecycle:
            # New connections arrive until every proxy has heard that the pod is going.
            preStop:
              sleep: {seconds: 5}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- range $name, $secret := pick .Values "origins" "tls" }}
            {{- if $secret.name }}
            - {name: {{ $name }}, mountPath: /etc/larder/{{ $name }}, readOnly: true}
            {{- end }}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: data
          {{- if $stateless }}
          emptyDir: {sizeLimit: {{ quote .Values.scratch.size }}}
          {{- else }}
          persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default (include "larder.name" .) | quote }}}
          {{- end }}
        - name: tmp # SQLite sorts here.
          emptyDir: {sizeLimit: 1Gi}
        {{- range $name, $secret := pick .Values "origins" "tls" }}
        {{- if $secret.name }}
        - name: {{ $name }}
          secret: {secretName: {{ quote $secret.name }}}
        {{- end }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "larder.selector" $ | nindent 14 }}
        {{- end }}
      {{- range $field, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{ $field }}: {{- toYaml $value | nindent 8 }}
      {{- end }}
      {{- end }}
