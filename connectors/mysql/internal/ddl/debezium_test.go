package ddl_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

var recordings = flag.String("recordings", "testdata/debezium", "the folder of what Record.java printed for Debezium 3.7.1")

// Of these statements Debezium reports only a part, from which the table cannot be made again. We report the whole.
var repaired = map[string]bool{
	"mysql: CREATE UNIQUE INDEX j ON k (c)":                                         true,
	"mariadb: CREATE TABLE p (a INT PRIMARY KEY) /*!50100 PARTITION BY HASH (a) */": true,
	"mariadb: CREATE DATABASE e /*!40100 DEFAULT CHARACTER SET gbk */":              true,
}

type recordedChange struct {
	DDL   string
	Table recordedTable
}

type recordedTable struct {
	DefaultCharsetName    string
	Comment               string
	PrimaryKeyColumnNames []string
	Columns               []recordedColumn
}

type recordedColumn struct {
	Name string
	ddl.DebeziumColumn
}

func TestViewMatchesDebezium(t *testing.T) {
	for _, name := range []string{"mysql", "mariadb"} {
		recording, err := os.ReadFile(filepath.Join(*recordings, name+".jsonl"))
		must(t, err)
		c := ddl.NewCatalog(ddl.Server{MariaDB: name == "mariadb"})
		for line := range strings.Lines(string(recording)) {
			var want struct {
				Statement string
				Refused   bool
				Changes   []recordedChange
			}
			must(t, json.Unmarshal([]byte(line), &want))
			var got []recordedChange
			for _, change := range c.Apply(session, want.Statement).Changes {
				if !change.Quiet {
					got = append(got, recordChange(change))
				}
			}
			if repaired[name+": "+want.Statement] {
				want.Changes[0].DDL = want.Statement
			}
			if diff := cmp.Diff(want.Changes, got, cmpopts.EquateEmpty()); diff != "" && !want.Refused {
				t.Errorf("%s: %s (-Debezium +ours):\n%s", name, want.Statement, diff)
			}
		}
	}
}

func recordChange(change ddl.Change) recordedChange {
	recorded := recordedChange{DDL: change.DDL}
	if t := change.Table; t != nil {
		recorded.Table = recordedTable{DefaultCharsetName: t.Debezium.Charset, Comment: t.Debezium.Comment, PrimaryKeyColumnNames: t.Debezium.Key}
		for _, c := range slices.DeleteFunc(slices.Clone(t.Columns), func(c ddl.Column) bool { return c.Hidden }) {
			recorded.Table.Columns = append(recorded.Table.Columns, recordedColumn{c.Name, c.Debezium})
		}
	}
	return recorded
}
