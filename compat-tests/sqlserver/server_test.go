//go:build large

package sqlserver

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func (r *rig) awaitMetric(name, want string) {
	r.Helper()
	r.Await(func() error {
		if got := r.metric(name); got != want {
			return fmt.Errorf("%s is %q", name, got)
		}
		return nil
	})
}

func TestAStoppedJobShows(t *testing.T) {
	for _, seesScans := range []bool{true, false} {
		t.Run(fmt.Sprint("sees scans ", seesScans), func(t *testing.T) {
			r := standIn(t, testbed.SQLServerOptions{})
			if !seesScans {
				r.sql("REVOKE VIEW DATABASE STATE FROM " + r.db.Name)
				r.db.Server.Database("master").Exec(t, "REVOKE VIEW SERVER STATE FROM "+r.db.Name)
			}
			r.start("capture.stall.timeout.ms=500")
			r.sql(stopJob, insert(1))
			r.Waits("capture job", "sp_cdc_start_job")
			r.awaitMetric("spoor_source_capture_job_stopped", "1")
			r.Same("whether the right is asked for", !seesScans, r.HasLogged("GRANT VIEW DATABASE STATE"))
			r.sql(startJob)
			r.expect("item", rows("c", 1)...)
			r.awaitMetric("spoor_source_capture_job_stopped", "0")
		})
	}
}

func TestIdleTablesCostNoQueries(t *testing.T) {
	r := standIn(t, testbed.SQLServerOptions{FillerInterval: time.Hour})
	var batch strings.Builder
	for i := range 500 {
		fmt.Fprintf(&batch, "CREATE TABLE idle%d (id int PRIMARY KEY); EXEC sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'idle%[1]d', @role_name = NULL;", i)
	}
	r.captured(batch.String())
	r.Submit("snapshot.mode=no_data")
	r.sql(insert(0))
	r.Logs("Streaming")
	r.captured(insert(1))
	r.reaches()
	from, events := r.db.Server.QueryCount(r.db.Name), kafka.Count(t, r.topic("item"))
	r.sql(insert(2))
	kafka.AwaitRecords(t, r.topic("item"), int(events)+1)
	others := slices.DeleteFunc(slices.Clone(r.db.Server.Queries(r.db.Name)[from:]), func(sql string) bool { return strings.HasSuffix(sql, "m ORDER BY m.start_lsn DESC") })
	r.Same("the queries besides those for the newest LSN: a listing, a probe, a page and a listing", 4, len(others))
}

func TestEachErrorGivesItsCure(t *testing.T) {
	r := shared(t)
	login := testbed.UniqueName(r.db.Name)
	r.db.Server.CreateLogin(t, login)
	r.captured(insert(1))
	r.Set("database.user="+login, "table.include.list=dbo.item", "snapshot.isolation.mode=snapshot")
	for _, cure := range []string{"CREATE USER [" + login + "] FOR LOGIN [" + login + "]", "GRANT SELECT ON SCHEMA::cdc TO [" + login + "]"} {
		r.Refused(cure)
		r.sql(cure)
	}
	r.sql("ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION OFF")
	r.Submit()
	for _, cure := range []string{"GRANT SELECT ON [dbo].[item] TO [" + login + "]", "ALTER DATABASE [" + r.db.Name + "] SET ALLOW_SNAPSHOT_ISOLATION ON"} {
		r.Fails(cure)
		r.sql(cure)
		r.Stop()
		r.Resume()
	}
	r.expect("item", rows("r", 1)...)
}

func TestWithoutCDC(t *testing.T) {
	r := shared(t)
	r.sql(insert(1), "EXEC sys.sp_cdc_disable_db")
	r.Refused("EXEC sys.sp_cdc_enable_db")
	r.Submit("snapshot.mode=initial_only")
	r.Same("the trail", [][]string{append([]string{"load"}, rows("r", 1)...)}, r.transactions(1))

	r.sql("EXEC sys.sp_cdc_enable_db")
	r.Submit("snapshot.mode=initial")
	const enable = "EXEC sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'item', @role_name = NULL"
	r.Waits(enable)
	r.sql(enable, insert(2))
	r.expect("item", append(rows("r", 1), rows("c", 2)...)...)
}

func TestSnapshotAtEveryStart(t *testing.T) {
	r := shared(t)
	r.sql(insert(1, 2))
	r.start("snapshot.mode=always", "tombstones.on.delete=false",
		"snapshot.select.statement.overrides=[dbo].[item]", "snapshot.select.statement.overrides.[dbo].[item]=SELECT n, id FROM item WHERE id < 3")
	r.Stop()
	r.captured("DELETE FROM item WHERE id = 1", insert(3))
	r.Resume()
	r.expect("item", slices.Concat(rows("r", 1, 2, 2), rows("d", 1), rows("c", 3))...)
}

func (r *rig) works() {
	r.Helper()
	r.sql(insert(1))
	r.start()
	r.sql(insert(2))
	r.expect("item", append(rows("r", 1), rows("c", 2)...)...)
}

func TestTLS(t *testing.T) {
	t.Run("is the default", func(t *testing.T) {
		r := standIn(t, testbed.SQLServerOptions{})
		r.Set("driver.encrypt")
		r.Refused("driver.encrypt=false")
	})
	t.Run("checks the certificate", func(t *testing.T) {
		r := standIn(t, testbed.SQLServerOptions{TLS: true})
		r.Refused("driver.trustStore", "driver.trustServerCertificate")
		r.Set("driver.trustStore="+r.db.Server.Authority.CertFile, "driver.hostNameInCertificate=other.test")
		r.Refused("driver.hostNameInCertificate")
		r.Set("driver.hostNameInCertificate")
		r.works()
	})
	for _, setting := range []string{"database.trustServerCertificate=true", "database.encrypt=false"} {
		t.Run(setting, func(t *testing.T) {
			r := standIn(t, testbed.SQLServerOptions{TLS: true})
			r.Set(setting)
			r.works()
		})
	}
}

func TestReadOnlyReplica(t *testing.T) {
	r := standIn(t, testbed.SQLServerOptions{})
	replica := r.db.Server.StartReplica(t)
	r.Set(fmt.Sprint("database.port=", replica.Port()), "driver.applicationIntent=ReadOnly")
	r.works()
	r.Must(testbed.Mentions(strings.Join(replica.Queries(r.db.Name), "\n"), "LEVEL SNAPSHOT"))
	replica.Crash()
	r.Waits("connect to")
	r.sql(insert(3))
	replica.Restart(t)
	r.expect("item", append(rows("r", 1), rows("c", 2, 3)...)...)
}

func TestAzure(t *testing.T) {
	r := standIn(t, testbed.SQLServerOptions{Azure: true})
	r.works()
}

func TestAServerInAnotherZone(t *testing.T) {
	r := standIn(t, testbed.SQLServerOptions{Zone: time.FixedZone("", -7*3600)})
	r.works()
	r.Same("the trail", [][]string{append([]string{"load"}, rows("r", 1)...), rows("c", 2)}, r.transactions(2))
}

func TestInitialStatements(t *testing.T) {
	r := standIn(t, testbed.SQLServerOptions{})
	r.captured()
	r.Set("database.initial.statements=SET NOCOUNT ON; SELECT id FROM dbo.absent")
	r.Refused("statement 2 of database.initial.statements", "absent")
	r.Set("database.initial.statements=SET NOCOUNT ON; SELECT 'a;;b'")
	r.works()
	if queries := r.db.Server.Queries(r.db.Name); !slices.Contains(queries, "SELECT 'a;b'") {
		t.Errorf("the server has had %q", queries)
	}
}
