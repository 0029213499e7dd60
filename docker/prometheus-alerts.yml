# Alert rules for spoor. They use only its own metrics, so they hold under any
# metrics.connect.names, and under any job name. One job is one cluster.
groups:
  - name: spoor-workers
    rules:
      - alert: SpoorClusterGone
        expr: count by (job) (last_over_time(spoor_build_info[6h])) unless count by (job) (spoor_build_info)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No worker of {{ $labels.job }} answers.
          description: Nothing is published, and every replication slot holds on to its log. Start a worker.

      - alert: SpoorWorkerDown
        expr: up == 0 and on (job, instance) last_over_time(spoor_build_info[1d])
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Worker {{ $labels.instance }} does not answer.
          description: The other workers take its tasks over. Look at its log, and start it again.

      - alert: SpoorWorkerUnhealthy
        expr: spoor_worker_healthy == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Worker {{ $labels.instance }} is not in its group.
          description: It cannot reach Kafka, or Kafka refuses it. Its log says which.

  - name: spoor-connectors
    rules:
      - alert: SpoorConnectorFailed
        expr: spoor_connector_state{state="failed"} == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Connector {{ $labels.connector }} cannot run.
          description: GET /connectors/{{ $labels.connector }}/status gives the cause and the cure.

      - alert: SpoorConnectorStopped
        expr: spoor_connector_state{state="stopped"} == 1
        for: 6h
        labels:
          severity: warning
        annotations:
          summary: Connector {{ $labels.connector }} has been stopped for hours.
          description: Nothing measures the log that it still needs. A slot fills the disk, and other logs expire. Resume it, or remove it.

      - alert: SpoorTaskFailed
        expr: spoor_task_state{state="failed"} == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Task {{ $labels.task }} of {{ $labels.connector }} has failed.
          description: >-
            GET /connectors/{{ $labels.connector }}/status gives the cause and the cure. Then POST
            /connectors/{{ $labels.connector }}/tasks/{{ $labels.task }}/restart.

      - alert: SpoorTaskWaiting
        expr: spoor_task_waiting == 1 unless ignoring (state) spoor_task_state{state="paused"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Task {{ $labels.task }} of {{ $labels.connector }} waits for its database or for Kafka.
          description: It goes on by itself once that is back. GET /connectors/{{ $labels.connector }}/status says what it waits for.

      - alert: SpoorTaskReconnecting
        expr: increase(spoor_task_retries_total[30m]) > 10
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Task {{ $labels.task }} of {{ $labels.connector }} keeps starting over.
          description: The log has the cause of each attempt's end, after "The task will try again".

      - alert: SpoorLagHigh
        expr: spoor_task_lag_seconds > 300 unless ignoring (state) spoor_task_state{state="paused"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.connector }} is {{ $value | humanizeDuration }} behind its database.'
          description: If spoor_task_queue_ratio is near 1, Kafka or a transform is the limit. If it is near 0, the database is.

      - alert: SpoorSnapshotStalled
        expr: >-
          spoor_task_seconds_since_progress > 600 and ignoring (database) spoor_snapshot_running == 1
          unless ignoring (state) spoor_task_state{state="paused"} == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: The snapshot of {{ $labels.connector }} has published nothing for {{ $value | humanizeDuration }}.
          description: Its open transaction keeps the database from cleaning up. Look at what its session waits for.

      - alert: SpoorRetainedLogHigh
        expr: spoor_source_retained_log_bytes > 10737418240
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.connector }} still needs {{ $value | humanize1024 }}B of its database''s log.'
          description: >-
            PostgreSQL keeps that log until its disk is full, and MySQL removes it when it expires. Get the connector going,
            or delete it and drop its slot.

      - alert: SpoorCaptureJobStopped
        expr: spoor_source_capture_job_stopped == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: SQL Server's capture job for {{ $labels.database }} has stopped.
          description: Nothing is published, and the database's log grows. GET /connectors/{{ $labels.connector }}/status gives the cure.

      # The second halves catch what was skipped before a task's first scrape.
      - alert: SpoorRecordsSkipped
        expr: >-
          increase(spoor_task_records_skipped_total[15m]) > 0
          or (spoor_task_records_skipped_total > 0 unless spoor_task_records_skipped_total offset 15m)
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.connector }} has skipped records, as errors.tolerance=all allows.'
          description: Its topics lack those changes. With errors.log.enable=true the log names each.

      - alert: SpoorChangesLeftOut
        expr: >-
          increase(spoor_source_changes_skipped_total[15m]) > 0
          or (spoor_source_changes_skipped_total > 0 unless spoor_source_changes_skipped_total offset 15m)
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.connector }} has left out changes that it could not decode.'
          description: Its topics lack them. With event.processing.failure.handling.mode=warn the log names each.
