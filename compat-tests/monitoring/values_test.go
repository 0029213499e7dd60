package monitoring

import (
	"net/http"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestPostgresIsMeasured(t *testing.T) {
	t.Parallel()
	w := testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties(t, nil)})
	s := newShop(t, w, 10000)
	s.db.Exec(t, `CREATE TABLE other (id int PRIMARY KEY); CREATE TABLE part (id int PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE part_1 PARTITION OF part DEFAULT; INSERT INTO part VALUES (1), (2); ANALYZE part`)
	s.link.StallAfter(1 << 20)
	s.Submit("table.exclude.list=public.other", "errors.tolerance=all", "errors.log.enable=true")
	expect(t, w, s.Name, `
		spoor_snapshot_progress_ratio > 0.1
		spoor_snapshot_progress_ratio < 0.6
		spoor_snapshot_expected_rows = 10002
		spoor_snapshot_running connector="NAME" task="0" = 1
		debezium_metrics_SnapshotRunning context="snapshot" name="NAME" plugin="postgres" = 1
		debezium_metrics_RemainingTableCount = 2
		debezium_metrics_Connected = 0
		debezium_metrics_MilliSecondsBehindSource = -1`)

	s.link.Resume()
	s.db.AwaitStreaming(t, s.Name)
	s.db.Exec(t, `INSERT INTO other VALUES (1); INSERT INTO item VALUES (0, ''), (-2, ''), (-3, ''); UPDATE item SET note = 'y' WHERE id IN (1, 2); DELETE FROM item WHERE id = 3`)
	s.db.Exec(t, tooLarge)
	expect(t, w, s.Name, `
		spoor_snapshot_progress_ratio = 1
		debezium_metrics_SnapshotCompleted = 1
		debezium_metrics_SnapshotAborted = 0
		debezium_metrics_TotalTableCount = 2
		debezium_metrics_RemainingTableCount = 0
		debezium_metrics_RowsScanned table="public.item" = 10000
		debezium_metrics_TotalNumberOfEventsSeen context="snapshot" = 10002
		debezium_metrics_TotalNumberOfEventsSeen context="streaming" = 7
		debezium_metrics_TotalNumberOfCreateEventsSeen = 4
		debezium_metrics_TotalNumberOfUpdateEventsSeen = 2
		debezium_metrics_TotalNumberOfDeleteEventsSeen = 1
		debezium_metrics_NumberOfEventsFiltered context="streaming" = 1
		debezium_metrics_NumberOfCommittedTransactions = 2
		debezium_metrics_MilliSecondsBehindSource > -1
		debezium_metrics_Connected = 1
		kafka_connect_source_task_source_record_poll_total connector="NAME" task="0" = 10010
		kafka_connect_source_task_source_record_write_total = 10009
		kafka_connect_source_task_source_record_active_count = 0
		kafka_connect_connector_task_offset_commit_success_percentage = 1
		kafka_connect_task_error_total_records_skipped = 1
		kafka_connect_task_error_total_errors_logged = 1
		kafka_connect_connector_status connector="NAME" status="running" = 1
		kafka_connect_worker_connector_startup_success_total > 0
		kafka_connect_worker_task_startup_success_total = 1
		kafka_connect_worker_rebalance_completed_rebalances_total > -1
		spoor_task_lag_seconds = 0`)

	// A change that waits ages, and the slot is measured although the task is held up.
	w.Do(t, http.MethodPut, s.Path("/pause"), nil)
	w.AwaitState(t, s.Name, "PAUSED")
	s.db.Exec(t, `DELETE FROM item WHERE id = 4`)
	for range 2 {
		s.db.Exec(t, `INSERT INTO other SELECT max(id) + 1 FROM other; SELECT pg_switch_wal()`)
	}
	expect(t, w, s.Name, `
		spoor_task_lag_seconds > 1
		spoor_source_retained_log_bytes > 16000000
		kafka_connect_connector_task_pause_ratio > 0
		kafka_connect_worker_connector_paused_task_count = 1`)

	// Debezium's lag stays at that of the last change. Ours is true on an idle database.
	s.Resume()
	expect(t, w, s.Name, `
		debezium_metrics_TotalNumberOfDeleteEventsSeen = 2
		spoor_task_lag_seconds = 0`)

	s.link.Close()
	expect(t, w, s.Name, `
		spoor_task_lag_seconds > 1
		spoor_task_waiting = 1
		debezium_metrics_Connected = 0
		debezium_metrics_TotalNumberOfDeleteEventsSeen = 2`)
}

func TestMySQLIsMeasured(t *testing.T) {
	t.Parallel()
	w := testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties(t, map[string]string{"metrics.connect.names": "confluent"})})
	db := testbed.SharedMySQL(t).NewDatabase(t)
	db.Exec(t, `CREATE TABLE item (id int PRIMARY KEY, note longtext); CREATE TABLE other (id int PRIMARY KEY); INSERT INTO item VALUES (1, ''), (2, '')`)
	c := w.NewConnector(t, db.Name, db.ConnectorConfig(t, testbed.SharedKafka(t)))
	c.Submit("table.include.list=" + db.Name + ".item")
	db.AwaitStreaming(t)

	db.Exec(t, `INSERT INTO other VALUES (1); INSERT INTO item VALUES (3, ''); ALTER TABLE item ADD n int;
		XA START 'x'; INSERT INTO item VALUES (4, repeat('x', 2000000), 0); XA END 'x'; XA PREPARE 'x'; XA ROLLBACK 'x'`)
	expect(t, w, c.Name, `
		debezium_metrics_RowsScanned name="NAME" table="NAME.item" = 2
		debezium_metrics_SnapshotCompleted = 1
		debezium_metrics_HoldingGlobalLock = 0
		debezium_metrics_TotalNumberOfEventsSeen context="streaming" = 1
		debezium_metrics_NumberOfEventsFiltered context="streaming" = 1
		debezium_metrics_NumberOfRolledBackTransactions = 1
		debezium_metrics_NumberOfLargeTransactions = 1
		debezium_metrics_NumberOfNotWellFormedTransactions = 0
		debezium_metrics_NumberOfDisconnects = 0
		debezium_metrics_BinlogPosition > 2000000
		debezium_metrics_ChangesApplied context="schema-history" = 1
		debezium_metrics_MilliSecondsSinceLastAppliedChange > -1
		debezium_metrics_MilliSecondsSinceLastRecoveredChange = -1
		kafka_connect_connect_worker_metrics_task_count connector="aggregate" = 1
		kafka_connect_connector_metrics connector="NAME" status="running" = 1
		spoor_source_retained_log_bytes = 0`)

	db.Server.EndStreams(t, db.Name)
	expect(t, w, c.Name, `
		debezium_metrics_NumberOfDisconnects = 1
		debezium_metrics_ChangesRecovered > 0
		debezium_metrics_RecoveryStartTime > 1e9
		debezium_metrics_Connected = 1`)

	// A failed task still tells what it needs, and falls further behind.
	db.Exec(t, `INSERT INTO item VALUES (5, repeat('x', 2000000), 0)`)
	c.Fails()
	expect(t, w, c.Name, `
		spoor_source_retained_log_bytes > 2000000
		spoor_source_retained_log_bytes < 2100000
		spoor_task_lag_seconds > 1
		kafka_connect_task_error_metrics_total_record_errors = 1
		kafka_connect_connect_worker_metrics_connector_failed_task_count connector="NAME" = 1`)
}
