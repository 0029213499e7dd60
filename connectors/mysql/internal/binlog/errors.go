package binlog

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
)

// Errors that [conn.MayPass] does not accept, and that a caller may want to know.
var (
	// ErrPurged says that the server no longer has all of the log after the position.
	ErrPurged = errors.New("the binlog is purged")
	// ErrNotInLog says that the position is ahead of the server's log, or is not
	// from that log. A replica that lags may yet reach it.
	ErrNotInLog = errors.New("the server's binlog does not have the position")
	// ErrSameServerID says that another client has taken this one's place.
	ErrSameServerID = errors.New("another client reads the binlog under the same database.server.id; give each its own")
	// ErrIncident says that the server made changes that it could not log.
	ErrIncident = errors.New("the binlog lacks changes, by the server's own report")
)

var errChecksum = errors.New("the event's checksum is wrong; check the file with mysqlbinlog --verify-binlog-checksum")

// refusals go by text, because the servers have one code for all that can go
// wrong with a dump.
var refusals = []struct {
	text  string
	cause error
}{
	{"same server_uuid/server_id", ErrSameServerID},
	{"could not find first log file name", ErrPurged},
	{"purged", ErrPurged},
	{"position > file size", ErrNotInLog},
	{"impossible position", ErrNotInLog},
	{"has more gtids than", ErrNotInLog},
	{"is not in the master's binlog", ErrNotInLog},
	{"is missing the gtid", ErrNotInLog},
}

func explain(err error) error {
	const dumpFailed, mariaSameID = 1236, 4052
	refusal, ok := errors.AsType[*conn.Error](err)
	switch {
	case !ok:
	case refusal.Code == dumpFailed || refusal.Code == mariaSameID:
		for _, r := range refusals {
			if strings.Contains(strings.ToLower(refusal.Message), r.text) {
				return fmt.Errorf("%w: %w", r.cause, err)
			}
		}
	case refusal.Code == conn.CodePrivilegeNeeded || refusal.Code == conn.CodeLoginDenied:
		return fmt.Errorf("%w; grant REPLICATION SLAVE on *.* to the user", err)
	}
	return err
}
