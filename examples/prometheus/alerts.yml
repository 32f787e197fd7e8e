groups:
  - name: mq
    rules:
      # Set the limit above the longest that a healthy worker holds a message.
      - alert: MqWorkerStuck
        expr: mq_group_unacknowledged_oldest_seconds > 300
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "A worker of {{ $labels.filter }} has held a job for {{ $value | humanizeDuration }}"

      - alert: MqGroupHasNoWorker
        expr: mq_group_backlog_messages > 0 and mq_group_connected_members == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.filter }} has a backlog of {{ $value }} and no connected worker"

      # A burst that is being worked off has a falling slope, and so does not count.
      - alert: MqBacklogGrowing
        expr: min_over_time(mq_group_backlog_messages[10m]) > 100 and deriv(mq_group_backlog_messages[10m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The backlog of {{ $labels.filter }} keeps growing"

      # A full queue grows no more. It has this series only while it is full, which comes and goes as it drains.
      - alert: MqQueueFull
        expr: present_over_time(mq_full_queue_stalled[2m])
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The queue of {{ $labels.filter }}{{ $labels.client }} is full"
