package main

import (
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// Every column is a function of the id, here and in appendRow.
const (
	postgresColumns = `id bigint PRIMARY KEY, account_id bigint NOT NULL, quantity int NOT NULL, status int NOT NULL,
		customer text NOT NULL, email text NOT NULL, reference text NOT NULL,
		amount numeric(12,2) NOT NULL, created_at timestamptz NOT NULL, paid boolean NOT NULL`
	postgresRow = `i, i * 7919 % 1000003, i % 100, i % 7,
		'customer name ' || i, 'u' || i || '@example.com', left(md5(i::text), 20),
		i % 1000000 / 100.0, timestamptz '2026-01-01 00:00:00.123457Z' + i * interval '1 second', i % 2 = 0`
)

// procedure defines one that runs the statements for each transaction, on the ids from first to upto.
func procedure(name, statements string) string {
	return `CREATE PROCEDURE ` + name + `(first bigint, last bigint, step bigint) LANGUAGE plpgsql AS $$
		DECLARE upto bigint; turn int := 0;
		BEGIN
			WHILE first <= last LOOP
				upto := least(first + step - 1, last);
				` + statements + `;
				COMMIT;
				first := first + step; turn := turn + 1;
			END LOOP;
		END $$`
}

// postgresSchema creates the tables, and the procedures load and churn.
func postgresSchema(l layout) string {
	columns, row := postgresColumns, postgresRow
	for n := range l.extraColumns {
		kind, value := "bigint", fmt.Sprint("i * 100 + ", n)
		if n%2 == 1 {
			kind, value = "text", "md5(("+value+")::text)"
		}
		columns, row = fmt.Sprintf("%s, extra%d %s NOT NULL", columns, n, kind), row+", "+value
	}
	var statements []string
	for _, table := range l.tableNames() { // whose wide rows stay in line
		statements = append(statements, "CREATE TABLE "+table+" ("+columns+") WITH (toast_tuple_target = 8160)")
	}
	insert := "INSERT INTO orders SELECT " + row + " FROM generate_series(first, upto) i"
	if l.tables > 1 {
		insert = fmt.Sprintf("EXECUTE concat('INSERT INTO orders', nullif(turn %% %d, 0), $q$ SELECT %s FROM generate_series($1, $2) i$q$) USING first, upto", l.tables, row)
	}
	statements = append(statements, "CREATE PUBLICATION dbz_publication FOR TABLE "+strings.Join(l.tableNames(), ", "), procedure("load", insert))
	if l.churn { // through the index, and so in the order of the ids
		statements = append(statements, "ALTER TABLE orders REPLICA IDENTITY FULL", procedure("churn", `
			SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
			UPDATE orders SET paid = NOT paid WHERE id BETWEEN first AND upto;
			DELETE FROM orders WHERE id BETWEEN first AND upto`))
	}
	return strings.Join(statements, ";\n")
}

type postgresDatabase struct{ *testbed.Database }

func (b *bench) newPostgres(t testbed.T, l layout) postgresDatabase {
	if b.postgres == nil {
		b.postgres = testbed.StartPostgres(b.owner, testbed.PostgresOptions{Settings: settings{
			"max_replication_slots": "120", "max_wal_senders": "120", "max_connections": "400",
		}})
		fmt.Println("\nPostgreSQL", b.postgres.Version)
	}
	db := b.postgres.NewDatabase(t)
	db.Exec(t, postgresSchema(l))
	return postgresDatabase{db}
}

func (db postgresDatabase) load(t testbed.T, b backlog) {
	call := "load"
	if b.churn {
		call = "churn"
	}
	db.Exec(t, fmt.Sprintf("CALL %s(%d, %d, %d)", call, b.first, b.first+b.rows-1, b.perTransaction))
	// Otherwise the first arm to run would pay for setting hint bits, or share
	// the machine with the writing of pages.
	db.Exec(t, "VACUUM orders")
	db.Exec(t, "CHECKPOINT")
}

func (db postgresDatabase) topic(connector, table string) string {
	return connector + ".public." + table
}

func (db postgresDatabase) settings(_ testbed.T, connector string) settings {
	return merged(db.ConnectorConfig(), settings{"slot.name": connector, "topic.prefix": connector})
}

func (db postgresDatabase) awaitReading(t testbed.T, connector string) {
	db.AwaitStreaming(t, connector)
}

func (db postgresDatabase) awaitGone(t testbed.T, connector string) {
	db.Await(t, "SELECT NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1 AND active)", connector)
}

// markEnd returns a wait until a connector of spoor has delivered all that is logged by now.
func (db postgresDatabase) markEnd(t testbed.T) func(connector string) {
	end := testbed.Query[string](t, db.Database, "SELECT pg_current_wal_flush_lsn()::text")
	return func(connector string) {
		db.AwaitStreaming(t, connector)
		db.Await(t, "SELECT confirmed_flush_lsn >= $2::pg_lsn FROM pg_replication_slots WHERE slot_name = $1", connector, end)
	}
}

func (db postgresDatabase) forget(t testbed.T, connector string) {
	db.Exec(t, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1", connector)
}
