package capture

import (
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

// GroupSignals heads the settings of reloads, signals and notifications.
const GroupSignals = "Reloads and signals"

var signalTables = connect.Declare(Settings.Group(GroupSignals), "signal.data.collection", connect.List, parseTableNames).
	Doc("The table whose inserts are signals, by its whole name; on SQL Server, one for each database. It is captured whatever the lists say.")

func parseTableNames(text string) (names [][]string, _ error) {
	for name := range strings.SplitSeq(strings.NewReplacer(`"`, "", "`", "", "[", "", "]", "").Replace(text), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, strings.Split(name, "."))
		}
	}
	return names, nil
}

// SignalTable returns a test for the table of signals, or nil if there is none.
func SignalTable(cfg connect.Config) func(TableID) bool {
	names := signalTables.Get(cfg)
	if len(names) == 0 {
		return nil
	}
	return func(id TableID) bool {
		return slices.ContainsFunc(names, func(parts []string) bool {
			// Each insert of the stream comes here, and most leave at once.
			return strings.EqualFold(parts[len(parts)-1], id.Name) && strings.EqualFold(strings.Join(parts, "."), id.String())
		})
	}
}

// IsSignalTable reports whether a table is captured for its signals.
func (r *Rules) IsSignalTable(id TableID) bool {
	is := SignalTable(r.cfg)
	return is != nil && is(id)
}
