package capture

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/offsets"
)

var (
	// ValidationTimeout limits the login that validation makes.
	ValidationTimeout = advanced.Millis("connection.validation.timeout.ms", connect.Long, 1).Default("60000").
				Doc("How long validation waits for the database. The worker's own limit of under 10 s comes first.")

	configuredData    = snapshots.Bool("snapshot.mode.configuration.based.snapshot.data").Default("false").Doc("For `configuration_based`: read the tables at every start.")
	configuredStream  = snapshots.Bool("snapshot.mode.configuration.based.start.stream").Default("false").Doc("For `configuration_based`: stream.")
	configuredRecover = snapshots.Bool("snapshot.mode.configuration.based.snapshot.on.data.error").Default("false").
				Doc("For `configuration_based`: start afresh when the stored position is gone.")
)

// A Mode is what snapshot.mode wants of a start.
type Mode struct {
	Streams bool
	// Snapshots is set if a start with no offset reads the tables, and Always if
	// every start does.
	Snapshots, Always bool
	// Recovers starts afresh after a gap.
	Recovers bool
}

// ModeOf reads a value of snapshot.mode.
func ModeOf(cfg connect.Config, name string) Mode {
	if name == "configuration_based" {
		return Mode{Streams: configuredStream.Get(cfg), Snapshots: configuredData.Get(cfg), Always: configuredData.Get(cfg), Recovers: configuredRecover.Get(cfg)}
	}
	return Mode{Streams: name != "initial_only", Snapshots: name != "no_data" && name != "recovery", Always: name == "always", Recovers: name == "when_needed"}
}

var hostCharacters = regexp.MustCompile(`^[\w.:\[\]%-]+$`)

// CheckHost checks database.hostname.
func CheckHost(host string) error {
	if !hostCharacters.MatchString(host) {
		return errors.New("give one host name or IP address, with no scheme, port or path")
	}
	return nil
}

// A BadChange cannot be made an event, however often it is read.
type BadChange struct{ Err error }

func (e BadChange) Error() string { return e.Err.Error() }
func (e BadChange) Unwrap() error { return e.Err }

// Tolerate returns nil for a [BadChange] that mode, a value such as those of
// [ProcessingFailures], allows to be left out.
func (e *Emitter) Tolerate(err error, mode string) error {
	if _, bad := errors.AsType[BadChange](err); !bad {
		return err
	}
	switch e.metrics.countBadChange(mode != "fail"); mode {
	case "fail":
		return err
	case "warn":
		e.log.Warn("A change is left out", "error", err)
	}
	return nil
}

// Sleep waits for d, or until ctx is done.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Outlive returns a context for work that goes on for a moment after a stop, to
// finish what it can. overdue is set after grace, and the context ends a second
// later. If ctx ends for another cause, it does at once.
func Outlive(ctx context.Context, grace time.Duration, overdue *atomic.Bool) (work context.Context, release func()) {
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), connect.ErrStopping) {
			time.AfterFunc(grace, func() { overdue.Store(true) })
			time.AfterFunc(grace+time.Second, abandon)
		} else {
			abandon()
		}
	})
	return work, func() { stop(); abandon() }
}

// CheckOffsets refuses the entries of another partition than the connector's, and
// passes the others to check, unless they delete the offset.
func CheckOffsets(entries []offsets.Entry, partition offsets.Partition, check func(offsets.Offset) error) error {
	for _, e := range entries {
		if e.Offset == nil {
			continue
		}
		if !maps.Equal(e.Partition, partition) {
			return fmt.Errorf(`the connector would never read this offset; its partition is {"server":%q}`, partition["server"])
		}
		if err := check(e.Offset); err != nil {
			return err
		}
	}
	return nil
}

// SplitStatements reads database.initial.statements, where ";;" is a semicolon.
func SplitStatements(text string) []string {
	var statements []string
	for statement := range strings.SplitSeq(strings.ReplaceAll(text, ";;", "\x00"), ";") {
		if statement = strings.TrimSpace(statement); statement != "" {
			statements = append(statements, strings.ReplaceAll(statement, "\x00", ";"))
		}
	}
	return statements
}
