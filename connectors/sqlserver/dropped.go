package sqlserver

import (
	"context"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
)

// checkDropped looks for an instance that went while it was still needed. Its unread rows
// went with it, so any unread transaction before its successor's start is a gap. The job may
// not have come that far, so one with none is returned, to be checked at each poll until then.
func (r *reader) checkDropped(ctx context.Context, t *table, now []sighting, next lsn) (missed []sighting, err error) {
	if next.isZero() {
		return nil, nil
	}
	for _, was := range t.Instances {
		successor := slices.IndexFunc(now, func(s sighting) bool { return s.Created >= was.Created })
		switch {
		case successor < 0 && len(now) > 0: // the one before it has its changes too
		case successor < 0:
			r.log.Warn("A table's capture instance has been dropped, with any changes that were not read yet", "table", t.id.String(), "instance", was.Name)
		case successor == 0 && now[0] != was && next.isBefore(now[0].Since):
			row, err := r.db.First(ctx, tsql.AnyTransaction, next[:], now[0].Since[:])
			if err != nil {
				return nil, fmt.Errorf("look for unread transactions: %w", err)
			} else if row == nil {
				r.warnOnce("A capture instance was dropped early. Any changes that the capture job had not reached by then are lost",
					"table", t.id.String(), "instance", was.Name, "successor", now[0].Name)
				missed = append(missed, was)
				continue
			}
			lost := gap(fmt.Sprintf("capture instance %s of %s was dropped before it was read from %v to where %s begins. If the table had no change there, start once with %s=warn",
				was.Name, t.id, next.previous(), now[0].Name, capture.ProcessingFailures.Name()))
			if capture.ProcessingFailures.Get(r.cfg) == "fail" {
				return nil, lost
			}
			r.log.Warn("Going on as the settings ask", "error", lost)
		}
	}
	return missed, nil
}
