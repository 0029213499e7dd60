package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
)

// A database is what the server says of one when the connection opens.
type database struct {
	// name is as the server spells it, which offsets and topics follow.
	name, collation, user   string
	hasCDC, allowsSnapshots bool
	isAzure, isReadOnly     bool
}

// engineAzure is the EngineEdition of Azure SQL Database, which has no Agent.
const engineAzure = 5

func (r *reader) open(ctx context.Context) (err error) {
	if r.db, err = conn.Dial(ctx, r.cfg, r.database.name); conn.Has(err, conn.DatabaseRefused) {
		login := tsql.Name(conn.User.Get(r.cfg))
		return fmt.Errorf("%w; check the name %s in %s, or run in that database: CREATE USER %s FOR LOGIN %[4]s", err, r.database.name, databaseNames.Name(), login)
	} else if err != nil {
		return err
	}
	row, err := r.db.First(ctx, tsql.Database)
	if err == nil && row == nil {
		err = errors.New("sys.databases does not have it")
	}
	if err != nil {
		r.db.Close()
		return fmt.Errorf("look at database %s: %w", r.database.name, err)
	}
	r.database = database{
		name: row.Text(0), hasCDC: row.Flag(1), allowsSnapshots: row.Int(2) == 1, collation: row.Text(3),
		isAzure: row.Int(4) == engineAzure, isReadOnly: row.Text(5) == "READ_ONLY", user: row.Text(6),
	}
	return nil
}

// A clock reads the server's times, which have no zone. As in Debezium, all are taken
// to be in the offset that the server has now.
type clock struct{ now time.Time }

func (c clock) micros(wall time.Time) int64 {
	_, offset := c.now.Zone()
	return wall.UnixMicro() - int64(offset)*1e6
}

func (c clock) age(wall time.Time) time.Duration {
	return time.Duration(c.now.UnixMicro()-c.micros(wall)) * time.Microsecond
}

// A head is how far the capture job has come. All change tables are complete up to it.
type head struct {
	clock
	lsn lsn // zero if nothing has been captured
	at  time.Time
}

func (r *reader) readClock(ctx context.Context) (clock, error) {
	row, err := r.db.First(ctx, tsql.Now)
	if err != nil {
		return clock{}, fmt.Errorf("read the server's time: %w", err)
	}
	return clock{row.Time(0)}, nil
}

func (r *reader) readHead(ctx context.Context) (h head, err error) {
	row, err := r.db.First(ctx, tsql.Newest)
	switch {
	case conn.Has(err, conn.InvalidObject):
		return h, r.noCDC()
	case err != nil:
		return h, fmt.Errorf("read the newest captured LSN: %w", r.withGrant(err, allOfCDC))
	case row == nil:
		h.clock, err = r.readClock(ctx)
		return h, err
	}
	return head{clock{row.Time(2)}, lsnOf(row.Bytes(0)), row.Time(1)}, nil
}

func (r *reader) noCDC() error {
	return fmt.Errorf("database %s has no change data capture; run USE %s; EXEC sys.sp_cdc_enable_db; and then sys.sp_cdc_enable_table for each table", r.database.name, tsql.Name(r.database.name))
}

// timeAt returns when the last transaction up to an LSN committed, or zero if the
// server remembers none.
func (r *reader) timeAt(ctx context.Context, l lsn) (time.Time, error) {
	row, err := r.db.First(ctx, tsql.TimeAt, l[:])
	if row == nil {
		return time.Time{}, err
	}
	return row.Time(0), err
}

// An instance is a capture instance, as it is listed.
type instance struct {
	id, source int64 // the objects of its change table and of its table
	name       string
	// start is the first LSN that it has all changes from. Cleanup raises it. It is zero
	// until the capture job has come to the instance.
	start   lsn
	created time.Time
	// altered is the LSN of the last DDL on its table that the job has come to.
	altered lsn
}

// listInstances lists one instance, or for 0 all, the oldest first.
func (r *reader) listInstances(ctx context.Context, id int64) (list []instance, err error) {
	err = r.db.Each(ctx, tsql.Instances, func(row conn.Row) {
		list = append(list, instance{row.Int(0), row.Int(1), row.Text(2), lsnOf(row.Bytes(3)), row.Time(4), lsnOf(row.Bytes(5))})
	}, id)
	if err != nil {
		return nil, fmt.Errorf("list the capture instances: %w", r.withGrant(err, allOfCDC))
	}
	admitted := list[:0]
	for _, in := range list {
		if ok, err := r.instances.Admits(in.name); err != nil {
			return nil, err
		} else if ok {
			admitted = append(admitted, in)
		}
	}
	return admitted, nil
}

// newestOf gives the newest instance of each table, by the table's object.
func newestOf(list []instance) map[int64]*instance {
	newest := map[int64]*instance{}
	for i, in := range list {
		newest[in.source] = &list[i]
	}
	return newest
}

// readCapture reads the head and then the instances. In the other order, one that began
// before the head could be missing. A connector that does not stream does without both.
func (r *reader) readCapture(ctx context.Context) (h head, list []instance, err error) {
	if !r.database.hasCDC {
		err = r.noCDC()
	} else if h, err = r.readHead(ctx); err == nil {
		list, err = r.listInstances(ctx, 0)
	}
	if !r.mode.Streams && (!r.database.hasCDC || conn.Has(err, conn.ObjectDenied)) {
		return head{}, nil, nil
	}
	return h, list, err
}
