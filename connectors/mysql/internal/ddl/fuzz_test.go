package ddl_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/fuzzing"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

// FuzzApply takes a statement a line.
func FuzzApply(f *testing.F) {
	files, err := filepath.Glob("testdata/*/*.sql")
	if err != nil || len(files) == 0 {
		f.Fatalf("found the scripts %q: %v", files, err)
	}
	for i, file := range files {
		script, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(script), uint8(i), uint32(0))
		for line := range strings.Lines(string(script)) {
			f.Add(line, uint8(len(line)), uint32(0))
		}
	}
	f.Add("XA COMMIT X'78ff',b'1',7 ONE PHASE\nUPDATE (t JOIN u x ON 1) SET x.b = 1\nDELETE t.* FROM t, u\n/*!50100 USE \"e\"*/; SET sql_mode=ANSI", uint8(0), uint32(ddl.ANSIQuotes))

	f.Fuzz(func(t *testing.T, script string, server uint8, mode uint32) {
		c := smallCatalog(ddl.Server{MariaDB: server&1 != 0, LowerCaseTableNames: int(server>>1) % 3})
		s := session
		s.SQLMode, s.ThreadSpecific, s.Failed = ddl.Mode(mode), server&0x40 != 0, server&0x80 != 0
		for text := range strings.Lines(script) {
			earlier := c.Tables()
			before, _ := json.Marshal(earlier)
			var result ddl.Result
			fuzzing.Bounded(t, len(text), func() {
				c.Clone().Replay(new(s), text)
				result = c.Apply(s, text)
			})
			if after, _ := json.Marshal(earlier); string(after) != string(before) {
				t.Fatalf("%q changed the earlier definitions %s to %s", text, before, after)
			}
			for _, change := range result.Changes {
				if table := change.Table; table != nil && table.Unknown == "" {
					checkDefinition(t, text, table)
				}
			}
		}
	})
}

// checkDefinition holds a table to what the readers of its rows rely on.
func checkDefinition(t *testing.T, text string, table *ddl.Table) {
	for i, col := range table.Columns {
		if col.Type == "" || table.ColumnIndex(col.Name) != i {
			t.Fatalf("%q leaves column %d without a type or a name of its own: %+v", text, i+1, table.Columns)
		}
	}
	for _, name := range table.PrimaryKey() {
		if name != "" && table.ColumnIndex(name) < 0 {
			t.Fatalf("%q leaves %s in the key, and not among the columns", text, name)
		}
	}
}
