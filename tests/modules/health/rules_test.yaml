# For `promtool test rules`.
rule_files: [../../../packaging/prometheus/ctxvc.rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'ctxvc_health_status{figure="verified_share",prefix="shop"}', values: 1 1 3x20}
      - {series: 'ctxvc_health_status{figure="red_share",prefix=""}', values: 1x10 3x12}
      - {series: 'ctxvc_alerts_total{kind="breaker"}', values: 0 0 1x30}
      - {series: 'ctxvc_alerts_total{kind="detected"}', values: 0+1x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: CtxvcFigurePastThreshold}
      - eval_time: 20m
        alertname: CtxvcFigurePastThreshold
        exp_alerts:
          - exp_labels: {severity: warning, figure: verified_share, prefix: shop}
            exp_annotations: {summary: verified_share is past its threshold in shop}
          - exp_labels: {severity: warning, figure: red_share}
            exp_annotations: {summary: red_share is past its threshold in the store}
      - eval_time: 3m
        alertname: CtxvcBreakerTripped
        exp_alerts:
          - exp_labels: {severity: critical, kind: breaker}
            exp_annotations: {summary: The breaker has tripped; `ctxvc health` names the context}
      - {eval_time: 25m, alertname: CtxvcBreakerTripped}
      - {eval_time: 10m, alertname: CtxvcForgottenDataUsed}
