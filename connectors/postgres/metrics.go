package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// slotProbe measures the log that the slot keeps the server from removing. Its
// session runs none of database.initial.statements.
func slotProbe(cfg connect.Config) capture.Probe {
	return func(ctx context.Context) (bytes int64, err error) {
		config, err := connConfig(cfg)
		if err != nil {
			return 0, err
		}
		db, err := pgx.ConnectConfig(ctx, config)
		if err != nil {
			return 0, err
		}
		defer closeConn(db.PgConn())
		err = db.QueryRow(ctx, `
			SELECT greatest(pg_catalog.pg_wal_lsn_diff(CASE WHEN pg_catalog.pg_is_in_recovery()
				THEN pg_catalog.pg_last_wal_replay_lsn() ELSE pg_catalog.pg_current_wal_lsn() END, restart_lsn), 0)::bigint
			FROM pg_catalog.pg_replication_slots WHERE slot_name = $1`, slotName.Get(cfg)).Scan(&bytes)
		if errors.Is(err, pgx.ErrNoRows) {
			return -1, nil
		}
		return bytes, err
	}
}

// estimateRows gives the planner's count for each table, with its partitions, or -1
// for one that has never been analysed.
func (s *snapshotter) estimateRows(ctx context.Context, scans []*scan) ([]int64, error) {
	var oids []uint32
	for _, scan := range scans {
		oids = append(oids, scan.source.oid)
	}
	rows, _ := s.reader.Query(ctx, `
		WITH RECURSIVE parts (oid, place) AS (
			SELECT * FROM pg_catalog.unnest($1::oid[]) WITH ORDINALITY
			UNION ALL
			SELECT i.inhrelid, p.place FROM parts p JOIN pg_catalog.pg_inherits i ON i.inhparent = p.oid
			JOIN pg_catalog.pg_class c ON c.oid = i.inhrelid AND c.relispartition)
		SELECT CASE WHEN pg_catalog.bool_or(c.reltuples < 0) THEN -1 ELSE coalesce(pg_catalog.sum(c.reltuples::bigint), 0) END::bigint
		FROM parts LEFT JOIN pg_catalog.pg_class c ON c.oid = parts.oid AND c.relkind <> 'p'
		GROUP BY place ORDER BY place`, oids)
	estimates, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if err != nil {
		return nil, fmt.Errorf("estimate the tables' rows: %w", err)
	}
	return estimates, nil
}
