package hazards

import "testing"

const noPublication = "NOT EXISTS (SELECT FROM pg_publication)"

func TestP3KeylessTableIsNotPublished(t *testing.T) {
	t.Parallel()
	const createKeyless, useKeyless = "CREATE TABLE keyless (n int); INSERT INTO keyless VALUES (1)", "UPDATE keyless SET n = 2; DELETE FROM keyless"
	scenario(t, "anywhere in the database", func(r *rig) {
		r.sql(createItem, createKeyless)
		r.Submit("table.include.list=public.item")
		r.Fails("public.keyless", "filtered")
		r.sql(useKeyless)
		r.holds(noPublication + " AND NOT EXISTS (SELECT" + theSlot + ")")

		r.retry("publication.autocreate.mode=filtered")
		r.awaitStreaming()
		r.sql(useKeyless, "INSERT INTO item VALUES (1, 1)")
		r.expect("item", `c {"id":1,"n":1}`)

		r.retry("table.include.list=public.item,public.keyless")
		r.Fails("public.keyless", "REPLICA IDENTITY FULL")
		r.sql(useKeyless)
	})
	scenario(t, "keys that are no identity", func(r *rig) {
		r.sql("CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE)", "CREATE TABLE only_unique (id int NOT NULL UNIQUE)",
			"CREATE TABLE muted (id int PRIMARY KEY); ALTER TABLE muted REPLICA IDENTITY NOTHING")
		r.Submit()
		r.Fails("public.deferred", "public.only_unique", "public.muted")
		r.holds(noPublication)
	})
	scenario(t, "an existing publication is used as it is", func(r *rig) {
		r.sql(createKeyless, createPublication)
		r.start()
		r.sql("INSERT INTO keyless VALUES (2)")
		for _, e := range r.expect("keyless", `r {"n":1}`, `c {"n":2}`) {
			r.Same("the key", "", e.Key)
		}
	})
}

func TestP4PartitionedTables(t *testing.T) {
	t.Parallel()
	const create = `CREATE TABLE item (id int PRIMARY KEY, code text NOT NULL, note text) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF item FOR VALUES FROM (0) TO (10);
		CREATE TABLE high PARTITION OF item FOR VALUES FROM (10) TO (20);
		INSERT INTO item VALUES (1, 'a', 'x')`
	const read = `r {"id":1,"code":"a","note":"x"}`
	for _, mode := range []string{"all_tables", "filtered"} {
		scenario(t, "only the root listed, under "+mode, func(r *rig) {
			r.sql(create)
			r.Submit("table.include.list=public.item", "publication.autocreate.mode="+mode)
			r.Fails("public.item", "publish_via_partition_root")
			r.expect("item")
		})
	}
	scenario(t, "only a leaf listed, published as the root", func(r *rig) {
		r.sql(create, createPublication+" WITH (publish_via_partition_root)")
		r.Submit("table.include.list=public.low")
		r.Fails("public.low", "publish_via_partition_root")
	})
	scenario(t, "rows keep the leaves' names", func(r *rig) {
		r.sql(create)
		r.start()
		r.sql("UPDATE item SET id = 11")
		r.expect("high", `c {"id":11,"code":"a","note":"x"}`)
		r.expect("low", read, `d {"id":1,"code":"","note":null}`, `tombstone {"id":1}`)
		r.expect("item")
	})
	scenario(t, "FULL only on the root", func(r *rig) {
		r.sql(create, "ALTER TABLE item REPLICA IDENTITY FULL")
		r.start("publish.via.partition.root=true")
		r.sql("DELETE FROM item")
		r.expect("item", read, `d {"id":1,"code":"","note":null}`, `tombstone {"id":1}`)
		r.expect("low")
		r.Logs("WARN", "REPLICA IDENTITY FULL", "public.high", "public.low")
	})
	scenario(t, "a key that only the root's identity covers", func(r *rig) {
		r.sql(create, "ALTER TABLE item REPLICA IDENTITY FULL")
		r.start("publish.via.partition.root=true", "message.key.columns=public.item:note")
		r.sql("DELETE FROM item", "INSERT INTO item VALUES (2, 'b', 'y')")
		r.Fails("public.item", "replica identity", "each partition")
		r.sql("ALTER TABLE low REPLICA IDENTITY FULL; ALTER TABLE high REPLICA IDENTITY FULL")
		r.retry()
		r.Fails("public.item", "replica identity") // the delete was logged before
		r.expect("item", read)

		r.sql("INSERT INTO item VALUES (3, 'c', NULL)", "DELETE FROM item WHERE id = 3")
		r.retry("event.processing.failure.handling.mode=warn")
		r.expect("item", read, `c {"id":2,"code":"b","note":"y"}`, `c {"id":3,"code":"c","note":null}`, `d {"id":3,"code":"c","note":null}`, `tombstone {"note":null}`)
	})
	scenario(t, "a leaf with no identity", func(r *rig) {
		r.sql(create, "ALTER TABLE high REPLICA IDENTITY NOTHING")
		r.Submit("table.include.list=public.item", "publication.autocreate.mode=filtered", "publish.via.partition.root=true")
		r.Fails("public.high", "replica identity")
		r.holds(noPublication)
	})
	scenario(t, "attach, detach and a leaf's truncate give nothing", func(r *rig) {
		r.sql(create, "CREATE TABLE late (LIKE item INCLUDING ALL); INSERT INTO late VALUES (21, 'b', 'y')")
		r.start("table.include.list=public.item", "publish.via.partition.root=true", "skipped.operations=none")
		r.sql("ALTER TABLE item ATTACH PARTITION late FOR VALUES FROM (20) TO (30)", "TRUNCATE low", "ALTER TABLE item DETACH PARTITION high",
			"INSERT INTO item VALUES (22, 'c', 'z')")
		r.expect("item", read, `c {"id":22,"code":"c","note":"z"}`)
	})
}

func TestP5PublicationIsComparedWithTheConnector(t *testing.T) {
	t.Parallel()
	const createOther = "CREATE TABLE other (id int PRIMARY KEY); INSERT INTO other VALUES (1)"
	scenario(t, "a listed table is missing", func(r *rig) {
		r.sql(createItem, createOther, "CREATE PUBLICATION dbz_publication FOR TABLE item")
		r.start("table.include.list=public.item")
		r.retry("table.include.list=public.item,public.other")
		r.Fails("public.other", `ALTER PUBLICATION "dbz_publication" ADD TABLE`)
		r.expect("other")
	})
	scenario(t, "a table that a wide pattern matches is missing", func(r *rig) {
		r.sql(createItem, createOther, "CREATE PUBLICATION dbz_publication FOR TABLE item")
		r.start()
		r.Logs("WARN", "public.other", "will not arrive")
	})
	scenario(t, "row filter and column list", func(r *rig) {
		r.sql("CREATE TABLE item (id int PRIMARY KEY, secret text, n int); INSERT INTO item VALUES (1, 'a', 1), (11, 'b', 2)",
			"CREATE PUBLICATION dbz_publication FOR TABLE item (id, n) WHERE (id > 10)")
		r.start()
		r.sql("INSERT INTO item VALUES (2, 'c', 3), (12, 'd', 4)")
		r.expect("item", `r {"id":11,"n":2}`, `c {"id":12,"n":4}`)
	})
	scenario(t, "only inserts", func(r *rig) {
		r.sql(createItem, createPublication+" WITH (publish = 'insert')")
		r.start()
		r.Logs("WARN", "dbz_publication", "change=update")
		r.Logs("WARN", "dbz_publication", "change=delete")
	})
	scenario(t, "missing, with an older slot", func(r *rig) {
		r.sql(createItem, createSlot, "INSERT INTO item VALUES (1, 1)")
		r.start()
		r.sql("INSERT INTO item VALUES (2, 2)")
		r.expect("item", `r {"id":1,"n":1}`, `c {"id":2,"n":2}`)
	})
	scenario(t, "younger than what the slot holds", func(r *rig) {
		r.sql(createItem, createSlot, "INSERT INTO item VALUES (1, 1)", createPublication, "INSERT INTO item VALUES (2, 2)")
		r.Submit("snapshot.mode=no_data")
		r.Fails("dbz_publication", "younger than the slot", "drop slot "+r.name)
		r.expect("item")
	})
	scenario(t, "dropped while the connector is stopped", func(r *rig) {
		r.sql(createItem)
		r.start()
		r.catchUp()
		r.stop()
		r.sql("DROP PUBLICATION dbz_publication", "INSERT INTO item VALUES (1, 1)")
		r.Resume()
		r.Fails("changes would be missed", "publication does not exist")
		r.holds(noPublication)
	})
}

func TestLeastPrivilege(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"all_tables", "filtered", "disabled"} {
		scenario(t, "another's publication, under "+mode, func(r *rig) {
			role := r.newRole("REPLICATION")
			r.sql(createItem, "INSERT INTO item VALUES (1, 1)", "CREATE TABLE private (n int)",
				"GRANT SELECT ON item TO "+role, "CREATE PUBLICATION dbz_publication FOR TABLE item")
			r.start("table.include.list=public.item", "publication.autocreate.mode="+mode)
			r.sql("UPDATE item SET n = 2")
			r.awaitCount("item", 2)
			r.stop()
			r.sql("DELETE FROM item")
			r.Resume()
			r.expect("item", `r {"id":1,"n":1}`, `u {"id":1,"n":2}`, `d {"id":1,"n":null}`, `tombstone {"id":1}`)
		})
	}
	scenario(t, "each missing right is named with its cure", func(r *rig) {
		role := r.newRole("")
		r.sql(createItem, "INSERT INTO item VALUES (1, 1)")
		r.Submit()
		for _, cure := range []string{`ALTER ROLE "` + role + `" REPLICATION`, `CREATE PUBLICATION "dbz_publication" FOR ALL TABLES`, `GRANT SELECT ON "public"."item" TO "` + role + `"`} {
			r.Fails(cure)
			r.sql(cure)
			r.retry()
		}
		r.expect("item", `r {"id":1,"n":1}`)
	})
}
