# Alert rules for ctxvcd. Name this file under `rule_files` in Prometheus's configuration.
# The thresholds of health are the daemon's own, from its configuration.
groups:
  - name: ctxvc-health
    rules:
      - alert: CtxvcFigurePastThreshold
        expr: ctxvc_health_status == 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.figure }} is past its threshold in {{ or $labels.prefix "the store" }}'
      - alert: CtxvcFigureOffAim
        expr: ctxvc_health_status == 2 and ctxvc_health_observations >= 20
        for: 1h
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.figure }} misses its aim in {{ or $labels.prefix "the store" }}'
      - alert: CtxvcForgottenDataUsed
        expr: increase(ctxvc_alerts_total{kind=~"asked_for_forgotten|wrote_forgotten"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A caller used data that is being forgotten; `ctxvc health` names the context
      - alert: CtxvcBreakerTripped
        expr: increase(ctxvc_alerts_total{kind="breaker"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The breaker has tripped; `ctxvc health` names the context
      - alert: CtxvcErasureOverdue
        expr: ctxvc_erasures_overdue > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Forgotten values are on the disk past their time
      - alert: CtxvcAlertsUndelivered
        expr: increase(ctxvc_alerts_undelivered_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Some alerts did not reach the webhook; the daemon's log says why

  - name: ctxvc-daemon
    rules:
      - alert: CtxvcDown
        expr: up{job="ctxvc"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The daemon can't be scraped
      - alert: CtxvcNotReady
        expr: ctxvc_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The daemon takes no writes; run `ctxvc status`
      - alert: CtxvcHasProblems
        expr: ctxvc_problems > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The daemon reports a problem; run `ctxvc status`
