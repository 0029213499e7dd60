//go:build large

package takeover

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A sqlServerRelay's table has one more column after each hop, in a new capture instance.
type sqlServerRelay struct {
	cluster
	db   *testbed.SQLServerDatabase
	hops int
	want []string // each change, in order
}

func TestSQLServerHopsAcrossCaptureInstances(t *testing.T) {
	t.Parallel()
	c := newWorkers(t, "disabled", testbed.WorkerOptions{WithSQLServer: true})
	c.java.Start(c)
	fromJava := startSQLServerRelay(*c, c.java, testbed.SharedSQLServer(t))
	fromJava.db.Exec(c, "UPDATE item SET version = 1 WHERE id = 1")
	fromJava.want = append(fromJava.want, "u 1 1")
	fromJava.catchUp()
	c.java.Stop(c)

	fromJava.changeUnseen()
	c.spoor.Start(c)
	fromJava.change()
	// Debezium will have only spoor's history and offset of this one.
	all := []*sqlServerRelay{fromJava, startSQLServerRelay(*c, c.spoor, testbed.StartSQLServer(t, testbed.SQLServerOptions{TLS: true}))}
	for _, hop := range [][2]*testbed.Worker{{c.spoor, c.java}, {c.java, c.spoor}} {
		hop[0].Stop(c)
		for _, r := range all {
			if hop[0] == c.java {
				// Debezium's offset is the same after the last delete of a change of keys and
				// after its last insert, so the inserts must come again.
				r.want = append(r.want, r.want[len(r.want)-2:]...)
			}
			r.changeUnseen()
		}
		hop[1].Start(c)
		for _, r := range all {
			r.change()
		}
	}
	c.spoor.Stop(c)
	for _, r := range all {
		if got := r.published(); !slices.Equal(got, r.want) {
			t.Errorf("%s has\n%q, want\n%q", r.name, got, r.want)
		}
	}
}

func startSQLServerRelay(c cluster, first *testbed.Worker, server *testbed.SQLServer) *sqlServerRelay {
	r := &sqlServerRelay{cluster: c, db: server.NewDatabase(c), want: []string{"r 1 0"}}
	r.name = r.db.Name
	r.db.Exec(c, "CREATE TABLE item (id int PRIMARY KEY, version int); INSERT INTO item VALUES (1, 0)")
	r.enable()
	r.db.AwaitCaptured(c)
	config := r.db.ConnectorConfig(c, c.kafka)
	config["poll.interval.ms"], config["driver.trustServerCertificate"] = "50", "true"
	first.Create(c, r.name, config)
	r.kafka.AwaitRecords(c, r.topic(), 1)
	r.change()
	return r
}

func (r *sqlServerRelay) topic() string { return r.name + "." + r.name + ".dbo.item" }

func (r *sqlServerRelay) enable() {
	r.db.Exec(r, "EXEC sys.sp_cdc_enable_table @source_schema = 'dbo', @source_name = 'item', @role_name = NULL, @capture_instance = @p1", fmt.Sprint("v", r.hops))
}

// write ends with a change of two keys, whose sequence values go back and forth.
func (r *sqlServerRelay) write() {
	id := 10 * len(r.want)
	r.db.Exec(r, `BEGIN TRANSACTION; INSERT INTO item (id, version) VALUES (@p1, 0), (@p1 + 1, 0); UPDATE item SET version = 1 WHERE id = @p1; COMMIT;
		UPDATE item SET id = id + 1 WHERE id >= @p1`, id)
	for _, change := range []struct {
		op          string
		id, version int
	}{{"c", id, 0}, {"c", id + 1, 0}, {"u", id, 1}, {"d", id, 1}, {"d", id + 1, 0}, {"c", id + 1, 1}, {"c", id + 2, 0}} {
		r.want = append(r.want, fmt.Sprint(change.op, " ", change.id, " ", change.version, r.marks()))
	}
}

// marks stands for the columns that the hops have added.
func (r *sqlServerRelay) marks() string {
	if r.hops == 0 {
		return ""
	}
	return fmt.Sprint(" +", r.hops)
}

// changeUnseen writes through the old capture instance and through a new one, while no worker runs.
func (r *sqlServerRelay) changeUnseen() {
	if r.hops > 0 {
		r.db.Exec(r, "EXEC sys.sp_cdc_disable_table @source_schema = 'dbo', @source_name = 'item', @capture_instance = @p1", fmt.Sprint("v", r.hops-1))
	}
	r.write()
	r.hops++
	r.db.Exec(r, fmt.Sprintf("ALTER TABLE item ADD mark%d int", r.hops))
	r.enable()
	r.write()
}

func (r *sqlServerRelay) change() {
	r.write()
	r.catchUp()
}

func (r *sqlServerRelay) catchUp() {
	testbed.Eventually(r, func() error {
		if got := r.published(); !slices.Contains(got, r.want[len(r.want)-1]) {
			return fmt.Errorf("%s has\n%q, want\n%q", r.name, got, r.want)
		}
		return nil
	})
}

func (r *sqlServerRelay) published() (changes []string) {
	for _, record := range r.kafka.Read(r, r.topic()) {
		var e struct {
			Op            string
			Before, After map[string]int
		}
		if record.Value == nil {
			continue
		}
		if r.Must(json.Unmarshal(record.Value, &e)); e.After == nil {
			e.After = e.Before
		}
		change := fmt.Sprint(e.Op, " ", e.After["id"], " ", e.After["version"])
		if added := len(e.After) - 2; added > 0 {
			change += fmt.Sprint(" +", added)
		}
		changes = append(changes, change)
	}
	return changes
}
