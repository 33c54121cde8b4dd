groups:
  - name: relground
    rules:
      - alert: RelgroundDown
        expr: up{job="relground"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: RelgroundRuleDatabaseAway
        expr: relground_store_up == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} serves its last rules, and takes no changes."
      - alert: RelgroundRulesStale
        # Against the newest version of a while ago, since replicas are scraped at different times.
        expr: relground_rules_version < on (job) group_left max by (job) (relground_rules_version offset 2m)
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has older rules than another replica."
      - alert: RelgroundFailing
        expr: |
          sum by (job) (rate(relground_requests_total{status=~"5.."}[5m]))
            / sum by (job) (rate(relground_requests_total{route!="/metrics"}[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over 1% of requests fail.
      - alert: RelgroundOverloaded
        expr: |
          sum by (job) (rate(relground_requests_total{status="429"}[5m]))
            / sum by (job) (rate(relground_requests_total{route!="/metrics"}[5m])) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 1% of requests meet a full queue. Add replicas.
      - alert: RelgroundQueueing
        expr: histogram_quantile(0.95, sum by (job, le) (rate(relground_queue_seconds_bucket[5m]))) > 2.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One request in twenty waits over 2.5 seconds for its turn. Add replicas.
