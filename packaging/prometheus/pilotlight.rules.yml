# Alerts on what Pilotlight finds. Add this file to `rule_files`, and scrape the server's /metrics.
# The links assume that a browser reaches the server as Prometheus does, over HTTP.
# In Kubernetes, scrape with `honor_labels: true`, so that `namespace` stays the service's.
groups:
  - name: pilotlight
    rules:
      - alert: PilotlightMemory
        expr: pilotlight_findings{kind=~"leak|oom"} == 1
        labels:
          severity: warning
        annotations:
          summary: &summary >-
            {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.service_name }}: {{ $labels.kind }}{{ with $labels.function }} in {{ . }}{{ end }}
          evidence: 'http://{{ $labels.instance }}/#/memory?where={{ printf "{service_name=%q" $labels.service_name | urlquery }}{{ with $labels.namespace }}{{ printf ",namespace=%q" . | urlquery }}{{ end }}%7D'

      - alert: PilotlightDeadlock
        expr: pilotlight_findings{kind="deadlock"} == 1
        labels:
          severity: critical
        annotations:
          summary: *summary
          evidence: &home 'http://{{ $labels.instance }}/#/home?where={{ printf "{service_name=%q" $labels.service_name | urlquery }}{{ with $labels.namespace }}{{ printf ",namespace=%q" . | urlquery }}{{ end }}%7D'

      - alert: PilotlightRegression
        expr: pilotlight_findings{kind="regression"} == 1
        labels:
          severity: warning
        annotations:
          summary: *summary
          evidence: *home

      # These often pass by themselves.
      - alert: PilotlightWaiting
        expr: pilotlight_findings{kind=~"stall|contention|collection|throttling|wait"} == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: *summary
          evidence: *home

      - alert: PilotlightCannotStore
        expr: increase(pilotlight_failed_writes_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Pilotlight's store refuses samples; the server's log says why
          evidence: http://{{ $labels.instance }}/healthz
