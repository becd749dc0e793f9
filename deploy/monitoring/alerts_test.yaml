# promtool test rules deploy/monitoring/alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: one replica goes, and then the other
    interval: 1m
    input_series:
      - {series: 'up{job="larder", instance="a"}', values: 0x40}
      - {series: 'up{job="larder", instance="b"}', values: 1x20 0x19}
    alert_rule_test:
      - {alertname: LarderReplicaDown, eval_time: 14m}
      - {alertname: LarderDown, eval_time: 20m}
      - alertname: LarderReplicaDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: larder, instance: a, severity: warning}
            exp_annotations: {summary: "a does not answer, though other replicas do."}
      - {alertname: LarderReplicaDown, eval_time: 30m}
      - alertname: LarderDown
        eval_time: 30m
        exp_alerts: &down
          - exp_labels: {job: larder, severity: critical}
            exp_annotations: {summary: No replica of Larder answers. Read the log of one.}

  - name: there is nothing to scrape
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
    alert_rule_test:
      - {alertname: LarderDown, eval_time: 10m, exp_alerts: *down}

  - name: the catalog is away briefly, and then for long
    interval: 1m
    input_series:
      - {series: 'larder_catalog_up{instance="a"}', values: 1 0 0 1x6 0x10}
      - {series: 'larder_http_request_duration_seconds_count{instance="a", route="/readyz", code="503"}', values: 0 12 24 24x6 36+12x10}
    alert_rule_test:
      - {alertname: LarderCatalogDown, eval_time: 2m}
      - {alertname: LarderNotReady, eval_time: 3m}
      - {alertname: LarderRequestsFailing, eval_time: 20m}
      - alertname: LarderCatalogDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: a cannot read the catalog. Its log says why.}
      - alertname: LarderNotReady
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: "a is not ready: the catalog or the storage is down."}

  - name: errors count against real requests, in each service
    interval: 1m
    input_series:
      - {series: 'larder_http_request_duration_seconds_count{namespace="quiet", route="/readyz", code="200"}', values: 0+600x30}
      - {series: 'larder_http_request_duration_seconds_count{namespace="quiet", route="/v1/ensure", code="200"}', values: 0+3x30}
      - {series: 'larder_http_request_duration_seconds_count{namespace="quiet", route="/v1/ensure", code="503"}', values: 0+1x30}
      - {series: 'larder_http_request_duration_seconds_count{namespace="busy", route="/v1/ensure", code="422"}', values: 0+99x30}
      - {series: 'larder_http_request_duration_seconds_count{namespace="busy", route="/v1/ensure", code="503"}', values: 0+1x30}
    alert_rule_test:
      - alertname: LarderRequestsFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: quiet, severity: warning}
            exp_annotations: {summary: 25% of requests get a 5xx. The log has each.}

  - name: a vendor's failure is not the storage's
    interval: 1m
    input_series:
      - {series: 'larder_artifact_failures_total{code="origin_error"}', values: 0+5x40}
      - {series: 'larder_artifact_failures_total{code="storage_error"}', values: 0x10 1x29}
    alert_rule_test:
      - {alertname: LarderCannotStore, eval_time: 10m}
      - alertname: LarderCannotStore
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Downloads could not be stored. Look for a full disk, or a bucket that refuses writes."}
      - {alertname: LarderCannotStore, eval_time: 40m}

  - name: one job fails once, and another every time
    interval: 5m
    input_series:
      - {series: 'larder_background_failures_total{job_name="scrub"}', values: 0 1x20}
      - {series: 'larder_background_failures_total{job_name="collect"}', values: 0+1x20}
    alert_rule_test:
      - {alertname: LarderUpkeepFailing, eval_time: 20m}
      - alertname: LarderUpkeepFailing
        eval_time: 70m
        exp_alerts:
          - exp_labels: {job_name: collect, severity: warning}
            exp_annotations: {summary: The collect job keeps failing. The log says why.}

  - name: totals count once, however many replicas report them
    interval: 5m
    input_series:
      - {series: 'larder_faulty_blobs{instance="a"}', values: 2x80}
      - {series: 'larder_faulty_blobs{instance="b"}', values: 2x80}
      - {series: 'larder_stale_indexes{instance="a"}', values: 3x80}
      - {series: 'larder_stale_indexes{instance="b"}', values: 3x80}
      - {series: 'larder_drifted_urls{instance="a"}', values: 4x80}
      - {series: 'larder_drifted_urls{instance="b"}', values: 4x80}
    alert_rule_test:
      - {alertname: LarderBlobsFaulty, eval_time: 29m}
      - alertname: LarderBlobsFaulty
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Blobs lost or damaged: 2. Run larder check --repair, and restore those that remain."}
      - alertname: LarderURLsDrifted
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "Pinned URLs that no longer serve their files: 4. The cache may hold the last copy."}
      - {alertname: LarderIndexesStale, eval_time: 5h}
      - alertname: LarderIndexesStale
        eval_time: 361m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Chart repositories served from an old index: 3. larder status lists them."}
