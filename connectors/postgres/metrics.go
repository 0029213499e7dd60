package postgres

import (
	"context"
	"errors"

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
			SELECT greatest(pg_catalog.pg_wal_lsn_diff(`+currentLSNSQL+`, restart_lsn), 0)::bigint
			FROM pg_catalog.pg_replication_slots WHERE slot_name = $1`, slotName.Get(cfg)).Scan(&bytes)
		if errors.Is(err, pgx.ErrNoRows) {
			return -1, nil
		}
		return bytes, err
	}
}
