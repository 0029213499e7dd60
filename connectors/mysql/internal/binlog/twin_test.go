package binlog

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
)

// samples has a value for each way in which a cell can be laid out.
func (f *fixture) samples() [][2]string {
	samples := [][2]string{
		{"TINYINT", "-3"}, {"SMALLINT UNSIGNED", "300"}, {"MEDIUMINT", "70000"}, {"BIGINT UNSIGNED", "5000000000"}, {"FLOAT", "1.5"}, {"DOUBLE", "2.5"},
		{"YEAR", "2024"}, {"DATE", "'2024-02-29'"}, {"BIT(1)", "1"}, {"BIT(8)", "3"}, {"BIT(9)", "257"}, {"BIT(64)", "7"},
		{"CHAR(3)", "'é'"}, {"CHAR(64)", "'wide'"}, {"CHAR(255)", "REPEAT('€', 255)"}, {"CHAR(255) CHARSET latin1", "'x'"}, {"BINARY(4)", "'abcd'"}, {"CHAR(0)", "''"},
		{"VARCHAR(255) CHARSET latin1", "REPEAT('v', 255)"}, {"VARCHAR(64)", "'longer'"}, {"VARBINARY(256)", "''"},
		{"TINYBLOB", "'t'"}, {"TEXT", "REPEAT('t', 300)"}, {"MEDIUMBLOB", "REPEAT('m', 66000)"}, {"LONGTEXT", "'l'"},
		{"JSON", `'{"a": [1, 2]}'`}, {"GEOMETRY", "POINT(1, 2)"}, {"ENUM('a','b') CHARSET latin1", "'b'"}, {"SET('a','b')", "'a,b'"},
		{"ENUM(" + labels(300) + ")", "'l299'"}, {"SET(" + labels(17) + ")", "'l16'"}, {"SET(" + labels(40) + ")", "'l39'"},
		{"DECIMAL(65,30)", "-1.25"}, {"DECIMAL(4,4)", "0.5"},
	}
	for digits := 1; digits <= 10; digits++ {
		samples = append(samples, [2]string{fmt.Sprintf("DECIMAL(%d,%d)", digits+digits/2, digits/2), "7"})
	}
	for digits := range 7 {
		for _, typ := range []string{"TIME(%d)", "DATETIME(%d)", "TIMESTAMP(%d) NULL"} {
			samples = append(samples, [2]string{fmt.Sprintf(typ, digits), "TIMESTAMP'2024-02-29 01:02:03'"})
		}
	}
	if f.flavor == conn.MySQL && f.db.Server.Number >= 90000 {
		samples = append(samples, [2]string{"VECTOR(2)", "STRING_TO_VECTOR('[1,2]')"})
	}
	return samples
}

func labels(n int) string {
	var quoted []string
	for i := range n {
		quoted = append(quoted, fmt.Sprintf("'l%d'", i))
	}
	return strings.Join(quoted, ",")
}

// writeRandomTables puts an INT after each sample, which a wrong size would garble.
func (f *fixture) writeRandomTables(seed uint64) {
	random, samples := rand.New(rand.NewPCG(seed, 0)), f.samples()
	random.Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
	for len(samples) > 0 {
		some := samples[:min(len(samples), 1+random.IntN(20))]
		samples = samples[len(some):]
		name := fmt.Sprint("t", seed, "_", len(samples))
		create, rows := "CREATE TABLE "+name+" (id INT PRIMARY KEY", make([]string, 5)
		for i, sample := range some {
			create += fmt.Sprintf(", c%d %s, n%[1]d INT", i, sample[0])
			for r := range rows {
				value := sample[1]
				if r > 0 && random.IntN(3) == 0 {
					value = "NULL"
				}
				rows[r] += fmt.Sprintf(", %s, %d", value, random.Int32())
			}
		}
		for r := range rows {
			rows[r] = fmt.Sprintf("(%d%s)", r, rows[r])
		}
		f.exec(fmt.Sprintf("%s); INSERT INTO %s VALUES %s; BEGIN; UPDATE %[2]s SET n0 = 1; DELETE FROM %[2]s WHERE id > 2; COMMIT", create, name, strings.Join(rows, ",")))
	}
}

func TestAgreesWithGoMySQL(t *testing.T) {
	onBoth(t, func(f *fixture) {
		seed := rand.Uint64N(1 << 32)
		f.Log("seed", seed)
		f.writeRandomTables(seed)
		f.setGlobal("binlog_row_metadata", "FULL")
		if f.flavor == conn.MariaDB {
			f.setGlobal("log_bin_compress", "ON")
			f.setGlobal("log_bin_compress_min_len", "10")
		} else {
			f.exec("SET binlog_transaction_compression = ON, binlog_rows_query_log_events = ON, gtid_next = 'AUTOMATIC:my_tag'")
		}
		f.writeRandomTables(seed + 1)

		path := filepath.Join(f.server.DataDir(), f.from.File)
		goal := f.end()
		file, err := os.ReadFile(path)
		f.must(err)
		var theirs []*replication.BinlogEvent
		parser := replication.NewBinlogParser()
		parser.SetFlavor(strings.ToLower(f.flavor.String()))
		f.must(parser.ParseFile(path, 0, func(e *replication.BinlogEvent) error {
			if payload, ok := e.Event.(*replication.TransactionPayloadEvent); ok {
				for _, inner := range payload.Events {
					inner.Header.LogPos = e.Header.LogPos
				}
				theirs = append(theirs, payload.Events...)
			} else {
				theirs = append(theirs, e)
			}
			return nil
		}))

		cells := 0
		f.must(follow(f.start(Request{From: Position{File: f.from.File}, Statements: true}), goal, func(e *Event) {
			if e.Start == e.End {
				return
			}
			twin := theirs[0]
			theirs = theirs[1:]
			if end := uint64(twin.Header.LogPos); end != 0 && e.End != end || e.Time != twin.Header.Timestamp || e.ServerID != twin.Header.ServerID ||
				!e.Inner && e.Raw[typeAt] != typeFormat && !bytes.Equal(e.Raw, file[e.Start:e.End-checksumSize]) {
				f.Fatalf("the event from %d to %d is not %+v", e.Start, e.End, twin.Header)
			}
			cells += f.compare(e, twin.Event)
		}))
		if cells < 1000 {
			f.Errorf("only %d cells were compared", cells)
		}
	})
}

func (f *fixture) same(what string, got, want any) {
	f.Helper()
	if g, w := fmt.Sprintf("%v", got), fmt.Sprintf("%v", want); g != w {
		f.Fatalf("%s: got %.300s, want %.300s", what, g, w)
	}
}

func (f *fixture) compare(e *Event, twin replication.Event) (cells int) {
	switch twin := twin.(type) {
	case *replication.GtidTaggedLogEvent:
		f.same("tag", e.Group.ID.Tag, twin.Tag)
		f.same("tagged GTID", []any{e.Kind, e.Group.ID.UUID, e.Group.ID.Number, e.Group.CommitMicros}, []any{KindGroup, twin.SID, twin.GNO, twin.OriginalCommitTimestamp})
	case *replication.GTIDEvent:
		f.same("GTID", []any{e.Kind, e.Group.ID.UUID, e.Group.ID.Number, e.Group.CommitMicros}, []any{KindGroup, twin.SID, twin.GNO, twin.OriginalCommitTimestamp})
	case *replication.MariadbGTIDEvent:
		f.same("GTID", []any{e.Kind, e.Group.ID, e.Group.Standalone, e.Group.Void},
			[]any{KindGroup, twin.GTID.String(), twin.IsStandalone(), false})
	case *replication.QueryEvent:
		f.same("query", []any{e.Query.Text, e.Query.Database, e.Query.Thread}, []any{twin.Query, twin.Schema, twin.SlaveProxyID})
	case *replication.RowsQueryEvent:
		f.same("statement", []any{e.Kind, e.Text}, []any{KindStatement, twin.Query})
	case *replication.MariadbAnnotateRowsEvent:
		f.same("statement", []any{e.Kind, e.Text}, []any{KindStatement, twin.Query})
	case *replication.XIDEvent:
		f.same("commit", e.Kind, KindCommit)
	case *replication.TableMapEvent:
		f.compareTable(e.Table, twin)
	case *replication.RowsEvent:
		images := f.images(e)
		f.same("rows", []any{len(images), e.Rows.isComplete()}, []any{len(twin.Rows), true})
		for r, row := range twin.Rows {
			for i, value := range row {
				cell, typ := images[r][i], e.Table.Columns[i].Type
				f.same("null", cell.State == Null, value == nil)
				switch cells++; {
				case value == nil:
				case typ == TypeLong:
					f.same("number", le.Uint32(cell.Data), value)
				case typ == TypeString || typ == TypeVarchar || typ == TypeBlob || typ == TypeGeometry:
					f.same("text", string(cell.Data), fmt.Sprintf("%s", value))
				}
			}
		}
	default:
		f.same(fmt.Sprintf("%T", twin), e.Kind, KindOther)
	}
	return cells
}

func (f *fixture) compareTable(t *TableMap, twin *replication.TableMapEvent) {
	f.same("table", []any{t.Database, t.Name, len(t.Columns)}, []any{string(twin.Schema), string(twin.Table), twin.ColumnCount})
	d, err := t.Details(f.flavor)
	f.must(err)
	f.same("names", []any{d.Names, d.Key}, []any{twin.ColumnNameString(), twin.PrimaryKey})
	for i, col := range t.Columns {
		_, nullable := twin.Nullable(i)
		f.same("column", []any{col.Nullable, col.Type == TypeEnum, col.Type == TypeSet}, []any{nullable, twin.IsEnumColumn(i), twin.IsSetColumn(i)})
		f.same("unsigned", d.Unsigned != nil && d.Unsigned[i], twin.UnsignedMap()[i])
		if col.Type == TypeVector {
			const binary = 63
			f.same("a vector's collation", d.Collations[i], binary)
			d.Collations = nil // go-mysql does not count vectors, and so has the rest in the wrong places
		} else if d.Collations != nil {
			f.same("collation", d.Collations[i], twin.CollationMap()[i]+twin.EnumSetCollationMap()[i])
		}
		if d.Labels != nil {
			f.same("labels", d.Labels[i], append(twin.EnumStrValueMap()[i], twin.SetStrValueMap()[i]...))
		}
	}
}
