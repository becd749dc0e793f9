# Alerts for Larder, scraped as job="larder". A service is a job in a namespace; outside Kubernetes that label is empty.
# Every replica reports the catalog's totals, so those take max.
groups:
  - name: larder
    rules:
      - alert: LarderDown
        expr: max by (job, namespace) (up{job="larder"}) == 0 or absent(up{job="larder"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of Larder answers. Read the log of one.

      - alert: LarderReplicaDown
        expr: up{job="larder"} == 0 and on (job, namespace) up{job="larder"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer, though other replicas do."

      - alert: LarderCatalogDown
        expr: larder_catalog_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read the catalog. Its log says why."

      # Probes are left out, or they would drown the errors of a quiet service.
      - alert: LarderRequestsFailing
        expr: |
          sum by (job, namespace) (rate(larder_http_request_duration_seconds_count{route!~"/healthz|/readyz|/metrics", code=~"5.."}[10m]))
          / sum by (job, namespace) (rate(larder_http_request_duration_seconds_count{route!~"/healthz|/readyz|/metrics"}[10m]))
          > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests get a 5xx. The log has each."

      # A replica that is not ready gets no other requests to fail.
      - alert: LarderNotReady
        expr: sum by (job, namespace, instance) (rate(larder_http_request_duration_seconds_count{route="/readyz", code="503"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready: the catalog or the storage is down."

      - alert: LarderCannotStore
        expr: sum by (job, namespace) (increase(larder_artifact_failures_total{code="storage_error"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Downloads could not be stored. Look for a full disk, or a bucket that refuses writes.

      - alert: LarderBlobsFaulty
        expr: max by (job, namespace) (larder_faulty_blobs) > 0
        for: 30m # Most are repaired sooner.
        labels: {severity: critical}
        annotations:
          summary: "Blobs lost or damaged: {{ $value }}. Run larder check --repair, and restore those that remain."

      # The slowest jobs run every 10 minutes, so one failure does not last out the wait.
      - alert: LarderUpkeepFailing
        expr: sum by (job, namespace, job_name) (increase(larder_background_failures_total[30m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.job_name }} job keeps failing. The log says why."

      - alert: LarderIndexesStale
        expr: max by (job, namespace) (larder_stale_indexes) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "Chart repositories served from an old index: {{ $value }}. larder status lists them."

      - alert: LarderURLsDrifted
        expr: max by (job, namespace) (larder_drifted_urls) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Pinned URLs that no longer serve their files: {{ $value }}. The cache may hold the last copy."
