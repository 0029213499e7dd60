package mytypes

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
)

func (l *lab) testShownLabels(t *testing.T) {
	many := "(" + labels(7) + ",'😀')"
	for _, definition := range []string{`enum('😀','plain','it''s 😁\\?𠀀','?')`, "set" + many, "enum('plain')"} {
		table := l.create(t, definition+" NOT NULL COMMENT 'why?'")
		shown, err := l.reader.Select(t.Context(), "SHOW CREATE TABLE "+table.Name.String())
		check(t, err)
		var logged bytes.Buffer
		got, err := RestoreLabels(t.Context(), l.reader.Query, table.Name, shown.Rows[0][1], slog.New(slog.NewTextHandler(&logged, nil)))
		check(t, err)
		if server := l.reader.Server; server.Flavor == conn.MySQL && server.Number < 90000 && strings.Contains(definition, "😀") {
			if got != shown.Rows[0][1] || !strings.Contains(logged.String(), table.Name.String()) {
				t.Errorf("got %s and the log %q, want no change and a warning", got, &logged)
			}
		} else if !strings.Contains(got, "`c` "+definition+" NOT NULL") || logged.Len() > 0 {
			t.Errorf("got %s and the log %q, want %s", got, &logged, definition)
		}
	}
}
