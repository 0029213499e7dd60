package survey

import (
	"slices"
	"testing"

	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
)

func TestAPatternHasTheDatabaseOnlyWhereItMust(t *testing.T) {
	var s Survey
	for _, name := range [][2]string{{"db1", "orders"}, {"db2", "Orders"}, {"db2", "a,b"}} {
		var def tabledef.Table
		def.ID.Database, def.ID.Schema, def.ID.Name = name[0], "dbo", name[1]
		s.List(&def, true)
	}
	var got []string
	for _, table := range s.End(nil).Tables {
		got = append(got, table.Pattern)
	}
	if want := []string{`db1\.dbo\.orders`, `db2\.dbo\.Orders`, `dbo\.a\,b`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
