package main

import (
	"fmt"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// Every column is a function of the id, here and in appendRow.
const createTable = `
CREATE TABLE orders (
	id bigint PRIMARY KEY, account_id bigint NOT NULL, quantity int NOT NULL, status int NOT NULL,
	customer text NOT NULL, email text NOT NULL, reference text NOT NULL,
	amount numeric(12,2) NOT NULL, created_at timestamptz NOT NULL, paid boolean NOT NULL);

CREATE PUBLICATION dbz_publication FOR TABLE orders;

CREATE PROCEDURE load(first bigint, last bigint, step bigint) LANGUAGE plpgsql AS $$
BEGIN
	WHILE first <= last LOOP
		INSERT INTO orders
		SELECT i, i * 7919 % 1000003, i % 100, i % 7,
			'customer name ' || i, 'u' || i || '@example.com', left(md5(i::text), 20),
			i % 1000000 / 100.0, timestamptz '2026-01-01 00:00:00.123457Z' + i * interval '1 second', i % 2 = 0
		FROM generate_series(first, least(first + step - 1, last)) i;
		COMMIT;
		first := first + step;
	END LOOP;
END $$`

type postgresDatabase struct{ *testbed.Database }

func (b *bench) newPostgres(t testbed.T) postgresDatabase {
	if b.postgres == nil {
		b.postgres = testbed.StartPostgres(t, testbed.PostgresOptions{})
		fmt.Println("\nPostgreSQL", b.postgres.Version)
	}
	db := b.postgres.NewDatabase(t)
	db.Exec(t, createTable)
	return postgresDatabase{db}
}

func (db postgresDatabase) load(t testbed.T, b backlog, perTransaction int64) {
	db.Exec(t, fmt.Sprintf("CALL load(%d, %d, %d)", b.first, b.first+b.rows-1, perTransaction))
	// Otherwise the first arm to run would pay for setting hint bits, or share
	// the machine with the writing of pages.
	db.Exec(t, "VACUUM orders")
	db.Exec(t, "CHECKPOINT")
}

func (db postgresDatabase) topic(connector string) string { return connector + ".public.orders" }

func (db postgresDatabase) settings(_ testbed.T, connector string) settings {
	return merged(db.ConnectorConfig(), settings{"slot.name": connector, "topic.prefix": connector})
}

func (db postgresDatabase) awaitReading(t testbed.T, connector string) {
	db.AwaitStreaming(t, connector)
}

func (db postgresDatabase) awaitGone(t testbed.T, connector string) {
	db.Await(t, "SELECT NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1 AND active)", connector)
}

func (db postgresDatabase) markEnd(t testbed.T) func(*contender) {
	end := testbed.Query[string](t, db.Database, "SELECT pg_current_wal_flush_lsn()::text")
	return func(c *contender) {
		db.AwaitStreaming(t, c.connector)
		db.Await(t, "SELECT confirmed_flush_lsn >= $2::pg_lsn FROM pg_replication_slots WHERE slot_name = $1", c.connector, end)
	}
}

func (db postgresDatabase) forget(t testbed.T, connector string) {
	db.Exec(t, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1", connector)
}
