package mysqlhazards

import (
	"fmt"
	"hash/crc32"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/link"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestM13GTIDsWithGapsAndTags(t *testing.T) {
	on(t, sharedMySQL, func(r *rig) {
		source := fmt.Sprintf("aaaaaaaa-0000-0000-0000-0000%08x", crc32.ChecksumIEEE([]byte(r.name)))
		write := func(gtid string, id int) { r.sql("SET gtid_next = '" + gtid + "';" + insert(id)) }
		r.sql(createItem)
		write(source+":1", 1)
		r.start()
		write(source+":8", 2)
		write(source+":blue:3", 3)
		write("AUTOMATIC:green", 4)
		r.AwaitOffset(source+":1-1:8-8", "blue:3-3", "green:")
		r.stop()
		write(source+":5", 5)
		write(source+":blue:1", 6)
		r.Resume()
		r.expect("item", append([]string{`r {"id":1,"n":1}`}, created(2, 3, 4, 5, 6)...)...)
	})
}

func TestM13FailoverUnderWrites(t *testing.T) {
	t.Parallel()
	primary := testbed.StartMySQL(t, testbed.MySQLOptions{GTID: true})
	replica := primary.StartReplica(t)
	r := newRig(t, primary, sharedWorker)
	replica.CreateUser(t, r.name)
	load := r.startLoad()
	replica.CatchUp(t, primary)
	r.purge() // so the connector meets purged GTIDs, and files that the replica numbers otherwise
	l := r.throughLink()
	r.start()
	load.flows()

	// The connector is behind when the primary dies.
	l.StallAfter(0)
	load.advance()
	load.halt()
	r.sql("ALTER TABLE digit ADD c int FIRST")
	replica.CatchUp(t, primary)
	primary.Crash()
	l.Close()
	replica.Promote(t)
	r.db = replica.Database(r.db.Name)
	load.run()
	r.Submit(fmt.Sprint("database.port=", replica.Port()))
	load.flows()
	r.stop()
	r.Resume()
	load.finish()
	r.hasLoadOnce()
	r.sql("DELETE FROM digit WHERE i = 0")
	r.eventsThrough("digit", `d {"c":null,"i":0}`)
}

func (r *rig) throughLink() *link.Link {
	r.Helper()
	l, err := link.Open(r.db.Server.Port())
	r.Must(err)
	r.Cleanup(l.Close)
	r.Set(fmt.Sprint("database.port=", l.Port()))
	return l
}

func TestM14PurgedBinlog(t *testing.T) {
	on(t, borrowSpare, func(r *rig) {
		r.sql(createItem, "CREATE TABLE other LIKE item")
		r.start("table.include.list=" + r.db.Name + ".item")
		first, _ := r.db.Server.Position(r)
		r.sql("INSERT INTO other VALUES (1, 1); FLUSH LOCAL BINARY LOGS")
		r.awaitOffsetInLastFile()
		r.stop()
		r.purgeThrough(first)
		r.sql(insert(1))
		r.Resume()
		r.expect("item", created(1)...)

		r.stop()
		r.sql(insert(2))
		r.purge()
		r.sql(insert(3))
		r.Resume()
		const cure = "snapshot.mode=when_needed"
		r.Fails("changes would be missed", cure)
		r.stop()
		r.Resume(cure)
		r.awaitStreaming()
		r.sql(insert(4))
		r.expect("item", `c {"id":1,"n":1}`, `r {"id":1,"n":1}`, `r {"id":2,"n":2}`, `r {"id":3,"n":3}`, `c {"id":4,"n":4}`)
	})
}

func TestM20ReconnectInsideATransaction(t *testing.T) {
	on(t, borrowSpare, func(r *rig) {
		const rows, size = 1000, 300
		r.sql(createDigits, "CREATE TABLE wide (id int PRIMARY KEY, v text)")
		l := r.throughLink()
		r.start()
		l.StallAfter(rows * size / 2)
		r.sql(fmt.Sprintf("INSERT INTO wide SELECT i, repeat('x', %d) FROM %s n ORDER BY i", size, thousand))
		var want []string
		for id := range rows {
			want = append(want, fmt.Sprintf(`c {"id":%d,"v":"%s"}`, id, strings.Repeat("x", size)))
		}
		if r.db.Server.IsMariaDB() {
			time.Sleep(time.Second) // its rows are held back until the commit, so nothing shows that some have come
		} else {
			r.eventsThrough("wide", want[0])
		}
		l.Cut()
		l.Resume()
		r.expect("wide", want...)
	})
}

func TestM20TwoConnectorsWithOneServerID(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.sql(createItem)
		r.start()
		rival := connect(r.T, r.db, sharedWorker)
		rival.Submit("database.server.id=" + r.Config["database.server.id"])
		r.Logs("the same database.server.id")
		r.sql(insert(1))
		rival.stop()
		r.sql(insert(2))
		r.expect("item", created(1, 2)...)
	})
}
