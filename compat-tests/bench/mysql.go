package main

import (
	"fmt"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// The rows give the same JSON as PostgreSQL's.
const createMySQLTable = `
CREATE TABLE orders (
	id bigint PRIMARY KEY, account_id bigint NOT NULL, quantity int NOT NULL, status int NOT NULL,
	customer varchar(60) NOT NULL, email varchar(60) NOT NULL, reference varchar(20) NOT NULL,
	amount decimal(12,2) NOT NULL, created_at timestamp(6) NOT NULL, paid bit(1) NOT NULL);

CREATE PROCEDURE fill(first bigint, last bigint, step bigint)
WHILE first <= last DO
	IF step = 1 THEN -- which needs no temporary table
		BEGIN
			DECLARE i bigint DEFAULT first;
			INSERT INTO orders VALUES (` + mysqlRow + `);
		END;
	ELSE
		INSERT INTO orders
		WITH RECURSIVE ids (i) AS (SELECT first UNION ALL SELECT i + 1 FROM ids WHERE i < least(first + step - 1, last))
		SELECT ` + mysqlRow + ` FROM ids;
	END IF;
	SET first = first + step;
END WHILE`

const mysqlRow = `i, i * 7919 % 1000003, i % 100, i % 7,
	concat('customer name ', i), concat('u', i, '@example.com'), left(md5(i), 20),
	i % 1000000 / 100, timestamp '2026-01-01 00:00:00.123457' + interval i second, i % 2 = 0`

// Each connector is a user of its name.
type mysqlDatabase struct {
	*testbed.MySQLDatabase
	kafka *testbed.Kafka
}

func (b *bench) newMySQL(t testbed.T) mysqlDatabase {
	if b.mysql == nil {
		b.mysql = testbed.StartMySQL(b.owner, testbed.MySQLOptions{GTID: true, Settings: map[string]string{
			"innodb_buffer_pool_size": "1G", "innodb_flush_log_at_trx_commit": "0", "loose_innodb_redo_log_capacity": "1G",
			"loose_cte_max_recursion_depth": "100000000", "loose_max_recursive_iterations": "100000000",
		}})
		fmt.Println("\nMySQL", testbed.Query[string](t, b.mysql.Database(""), "SELECT version()"))
	}
	db := b.mysql.NewDatabase(t)
	db.Exec(t, createMySQLTable)
	return mysqlDatabase{db, b.kafka}
}

func (db mysqlDatabase) load(t testbed.T, b backlog) {
	db.Exec(t, "CALL fill(?, ?, ?)", b.first, b.first+b.rows-1, b.perTransaction)
}

func (db mysqlDatabase) topic(connector, table string) string {
	return connector + "." + db.Name + "." + table
}

// settings turn TLS off, which the PostgreSQL server does not offer either.
func (db mysqlDatabase) settings(t testbed.T, connector string) settings {
	own := settings{"database.include.list": db.Name, "database.allowPublicKeyRetrieval": "true"}
	if !db.Server.IsMariaDB() {
		own["database.ssl.mode"] = "disabled"
	}
	return merged(db.Server.ConnectorConfig(t, db.kafka, connector, connector), own)
}

func (db mysqlDatabase) awaitReading(t testbed.T, connector string) {
	testbed.Eventually(t, func() error {
		if !db.Server.Streaming(t, connector) {
			return fmt.Errorf("%s does not read the binlog", connector)
		}
		return nil
	})
}

func (db mysqlDatabase) awaitGone(t testbed.T, connector string) { db.Server.EndStreams(t, connector) }

func (mysqlDatabase) forget(testbed.T, string) {}
