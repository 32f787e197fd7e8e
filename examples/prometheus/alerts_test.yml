# Run with: promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a worker hangs while the backlog is empty
    interval: 1m
    input_series:
      - {series: 'mq_group_unacknowledged_oldest_seconds{filter="$share/w/jobs"}', values: 0+60x10}
      - {series: 'mq_group_backlog_messages{filter="$share/w/jobs"}', values: 0x10}
    alert_rule_test:
      - {alertname: MqWorkerStuck, eval_time: 5m}
      - alertname: MqWorkerStuck
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, filter: $share/w/jobs}
            exp_annotations: {summary: A worker of $share/w/jobs has held a job for 7m 0s}

  - name: the last worker leaves
    interval: 1m
    input_series:
      - {series: 'mq_group_connected_members{filter="$share/w/jobs"}', values: 1 1 0x8}
      - {series: 'mq_group_backlog_messages{filter="$share/w/jobs"}', values: 0 0 7x8}
    alert_rule_test:
      - {alertname: MqGroupHasNoWorker, eval_time: 3m}
      - alertname: MqGroupHasNoWorker
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, filter: $share/w/jobs}
            exp_annotations: {summary: $share/w/jobs has a backlog of 7 and no connected worker}

  - name: jobs come faster than they are done
    interval: 1m
    input_series:
      - {series: 'mq_group_backlog_messages{filter="$share/w/jobs"}', values: 0+200x30}
    alert_rule_test:
      - {alertname: MqBacklogGrowing, eval_time: 15m}
      - alertname: MqBacklogGrowing
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, filter: $share/w/jobs}
            exp_annotations: {summary: The backlog of $share/w/jobs keeps growing}

  - name: a group's queue is full at most scrapes, and a client's at all
    interval: 1m
    input_series:
      - {series: 'mq_full_queue_stalled{filter="$share/w/jobs"}', values: 0 0 stale 0 0 stale 0 0}
      - {series: 'mq_full_queue_stalled{client="archive"}', values: 1x7}
    alert_rule_test:
      - alertname: MqQueueFull
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, filter: $share/w/jobs}
            exp_annotations: {summary: The queue of $share/w/jobs is full}
          - exp_labels: {severity: critical, client: archive}
            exp_annotations: {summary: The queue of archive is full}

  - name: a healthy busy group fills its queue with a burst, restarts a worker and catches up
    interval: 1m
    input_series:
      - {series: 'mq_group_backlog_messages{filter="$share/w/jobs"}', values: 3 40 0 12 90000-3000x29 20 0 150 4 60 0 9}
      - {series: 'mq_group_connected_members{filter="$share/w/jobs"}', values: 1x9 0 1x29}
      - {series: 'mq_group_unacknowledged_oldest_seconds{filter="$share/w/jobs"}', values: 2x9 45 120 3x28}
      - {series: 'mq_full_queue_stalled{filter="$share/w/jobs"}', values: _x4 0 stale}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[1h])
        eval_time: 40m
        exp_samples: []
