package mysqlhazards

import (
	"context"
	"sync"
	"testing"
)

// The connectors of all modes capture one table, and begin while it is written.
func TestM21SeamUnderWrites(t *testing.T) {
	test := func(r *rig) {
		load := r.startLoad()
		modes := []string{"minimal", "extended", "none"}
		if !r.db.Server.IsMariaDB() {
			modes = append(modes, "minimal_percona", "minimal_percona_no_table_locks")
		}
		rigs := map[string]*rig{}
		begin := func(name, mode string, setUp ...string) {
			rigs[name] = connect(r.T, r.db, sharedWorker)
			for _, statement := range setUp {
				rigs[name].administer(statement)
			}
			rigs[name].Submit("snapshot.locking.mode="+mode, "table.include.list="+r.db.Name+".item")
		}
		for _, mode := range modes {
			begin(mode, mode)
		}
		begin("no global lock", "minimal", "REVOKE RELOAD ON *.* FROM ?")
		for _, each := range rigs {
			each.awaitStreaming()
		}
		load.finish()
		for name, each := range rigs {
			r.Log(name)
			// With no lock MariaDB is exact only while no XA transaction is about, and other tests have some.
			if name == "none" {
				each.hasLoadAtLeastOnce()
			} else {
				each.hasLoadOnce()
			}
		}
	}
	t.Parallel()
	t.Run("MySQL", func(t *testing.T) { on(t, sharedMySQL, test) })
	t.Run("MariaDB", func(t *testing.T) { on(t, sharedMariaDB, test) })
	t.Run("by position", func(t *testing.T) { on(t, borrowSpare, test) })
}

func TestM21WritersPassWhileTheLockWaitsForALongQuery(t *testing.T) {
	on(t, borrowSpare, func(r *rig) {
		r.sql(createItem, insert(1))
		r.administer("REVOKE LOCK TABLES ON *.* FROM ?")
		r.administer("GRANT PROCESS ON *.* TO ?")
		gate, reader := r.session(), r.db.Connect(r)
		gate("DO get_lock('gate', 0)")
		var long sync.WaitGroup
		defer long.Wait()
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		long.Go(func() { _, _ = reader.ExecContext(ctx, "SELECT get_lock('gate', 600) FROM item") }) // only its length matters
		r.db.Await(r, "SELECT count(*) > 0 FROM information_schema.processlist WHERE state = 'User lock'")

		if r.db.Server.IsMariaDB() {
			r.Set("snapshot.locking.mode=extended") // the only mode that locks there
		}
		r.Submit()
		r.Waits("waits for its lock")
		r.sql("SET lock_wait_timeout = 60;" + insert(2))
		gate("DO release_lock('gate')")
		r.awaitStreaming()
		r.sql(insert(3))
		r.expect("item", `r {"id":1,"n":1}`, `r {"id":2,"n":2}`, `c {"id":3,"n":3}`)
	})
}

func TestM21AUserWhoMayTakeNoLock(t *testing.T) {
	on(t, sharedMySQL, func(r *rig) {
		r.sql(createItem, insert(1))
		r.administer("REVOKE RELOAD, LOCK TABLES ON *.* FROM ?")
		r.Submit()
		const cure = "snapshot.locking.mode=none"
		r.Fails("grant RELOAD or LOCK TABLES", cure)
		r.stop()
		r.Resume(cure)
		r.expect("item", `r {"id":1,"n":1}`)
	})
}
