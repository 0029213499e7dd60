package ddl_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

// differences compares the catalog with the server: the list of tables, and the tables that results name.
// It checks each against information_schema, and against the table map of a row that it inserts.
// It holds our reading of SHOW CREATE TABLE to the same.
func (f *follower) differences(results []ddl.Result) string {
	mode := f.query("SELECT @@sql_mode")[0][0]
	f.query("SET sql_mode=''")
	defer f.query("SET sql_mode=?", mode)

	var want, got []string
	for _, row := range f.query("SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema IN ('d', 'e') AND table_type NOT IN ('VIEW', 'TEMPORARY')") {
		want = append(want, row[0]+"."+row[1])
	}
	for _, t := range f.catalog.Tables() {
		if !t.MaybeView {
			got = append(got, t.Name.String())
		}
	}
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		return "tables (-server +ours):\n" + diff
	}
	for _, result := range results {
		for _, change := range result.Changes {
			if t := f.catalog.Table(change.Name); t != nil && !t.MaybeView {
				if diff := f.tableDifferences(t); diff != "" {
					return diff
				}
			}
		}
	}
	return ""
}

func (f *follower) tableDifferences(t *ddl.Table) string {
	quoted := quote(t.Name.Database) + "." + quote(t.Name.Table)
	created := f.query("SHOW CREATE TABLE " + quoted)[0][1]
	shown := ddl.NewCatalog(f.server)
	if t.Sequence { // shown without a character set
		shown.PutDatabase(ddl.Database{Name: t.Name.Database, Charset: t.Charset})
	}
	shown.Apply(ddl.Session{Database: t.Name.Database}, created)

	want := f.describeOnServer(t.Name)
	if diff := cmp.Diff(want, f.describe(t)); diff != "" {
		return fmt.Sprintf("%s (-server +log):\n%s\n%s", t.Name, diff, created)
	}
	if diff := cmp.Diff(want, f.describe(shown.Table(t.Name))); diff != "" {
		return fmt.Sprintf("%s (-server +shown):\n%s\n%s", t.Name, diff, created)
	}
	for _, name := range t.Debezium.Key {
		if t.ColumnIndex(name) < 0 {
			return fmt.Sprintf("the key of %s has no column %s", t.Name, name)
		}
	}

	// Some tables refuse a row of defaults.
	delete(f.images, t.Name)
	_, _ = f.run("INSERT IGNORE INTO " + quoted + " () VALUES ()")
	if n, ok := f.images[t.Name]; ok {
		f.rowsChecked++
		_, _ = f.run("DELETE FROM " + quoted)
		if t.Versioned {
			_, _ = f.run("DELETE HISTORY FROM " + quoted)
		}
		for _, ours := range []*ddl.Table{t, shown.Table(t.Name)} {
			if extra := n - len(ours.Columns); extra < 0 || extra > ours.MaxExtraColumns(f.server) {
				return fmt.Sprintf("a row of %s has %d columns, and we have %d\n%s", t.Name, n, len(ours.Columns), created)
			}
		}
	}
	return ""
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (f *follower) describeOnServer(name ddl.Name) []string {
	const where = " WHERE table_schema=? AND table_name=? "
	var lines []string
	table := f.query("SELECT table_collation, table_comment, table_type FROM information_schema.tables"+where, name.Database, name.Table)[0]
	charset, _, _ := strings.Cut(table[0], "_")
	lines = append(lines, fmt.Sprintf("%s %q versioned=%v", charset, table[1], table[2] == "SYSTEM VERSIONED"))

	var rowEnd string
	for _, row := range f.query(`SELECT column_name, data_type, column_type, character_maximum_length, numeric_precision, numeric_scale,
		datetime_precision, character_set_name, is_nullable, extra, column_comment, generation_expression
		FROM information_schema.columns`+where+"ORDER BY ordinal_position", name.Database, name.Table) {
		number := func(i int) int { n, _ := strconv.Atoi(row[i]); return n }
		full, extra := row[2], row[9]
		c := ddl.Column{
			Name: row[0], Type: ddl.Type(strings.Replace(row[1], "geomc", "geometryc", 1)), Charset: row[7], Nullable: row[8] == "YES",
			Unsigned: strings.Contains(full, " unsigned"), Zerofill: strings.Contains(full, " zerofill"),
			Compressed: strings.Contains(full, "COMPRESSED"), Comment: row[10], Scale: number(5) + number(6),
			AutoIncrement: strings.Contains(extra, "auto_increment"), Invisible: strings.Contains(extra, "INVISIBLE"),
			RowStart: row[11] == "ROW START", RowEnd: row[11] == "ROW END",
		}
		c.Generated = row[11] != "" && !c.RowStart && !c.RowEnd
		switch c.Type {
		case ddl.Char, ddl.VarChar, ddl.Binary, ddl.VarBinary:
			c.Length = number(3)
		case ddl.Decimal, ddl.Bit:
			c.Length = number(4)
		case ddl.Enum, ddl.Set:
			c.Labels = []string{full[strings.Index(full, "(")+1 : strings.LastIndex(full, ")")]}
			if c.Charset == "" {
				c.Charset = "binary"
			}
		}
		if table[2] == "SEQUENCE" {
			c.Comment = ""
		}
		if c.RowEnd {
			rowEnd = c.Name
		}
		lines = append(lines, describeColumn(c))
	}

	indexes := map[string][]string{}
	for _, row := range f.query("SELECT index_name, column_name FROM information_schema.statistics"+where+"AND non_unique=0 ORDER BY seq_in_index", name.Database, name.Table) {
		if row[1] != rowEnd && row[1] != "row_end" || row[1] == "" {
			indexes[row[0]] = append(indexes[row[0]], row[1])
		}
	}
	return append(lines, f.describeIndexes(indexes)...)
}

func (f *follower) describe(t *ddl.Table) []string {
	if t == nil || t.Unknown != "" {
		return []string{fmt.Sprint("unknown: ", t)}
	}
	lines := []string{fmt.Sprintf("%s %q versioned=%v", t.Charset, t.Comment, t.Versioned)}
	escape := strings.NewReplacer("'", "''", `\`, `\\`, "\n", `\n`, "\r", `\r`, "\x00", `\0`)
	for _, c := range t.Columns {
		switch c.Type {
		case ddl.Char, ddl.VarChar, ddl.Binary, ddl.VarBinary, ddl.Decimal, ddl.Bit:
		case ddl.Enum, ddl.Set:
			var quoted []string
			for _, label := range c.Labels {
				quoted = append(quoted, "'"+escape.Replace(label)+"'")
			}
			c.Labels = []string{strings.Join(quoted, ",")}
		default:
			c.Length = 0
		}
		if t.Sequence {
			c.Comment = ""
		}
		if !c.Hidden {
			lines = append(lines, describeColumn(c))
		}
	}
	indexes := map[string][]string{}
	for _, index := range t.Indexes {
		for _, part := range index.Parts {
			if at := t.ColumnIndex(part.Column); index.Unique && (at < 0 || !t.Columns[at].RowEnd) {
				indexes[index.Name] = append(indexes[index.Name], part.Column)
			}
		}
	}
	return append(lines, f.describeIndexes(indexes)...)
}

func describeColumn(c ddl.Column) string {
	text := fmt.Sprintf("%s %s(%d,%d) %s %s %q", c.Name, c.Type, c.Length, c.Scale, c.Charset, c.Labels, c.Comment)
	nullable := c.Nullable && !c.AutoIncrement // SHOW CREATE TABLE does not tell
	var flags []string
	for flag, set := range map[string]bool{
		"unsigned": c.Unsigned, "zerofill": c.Zerofill, "nullable": nullable, "auto": c.AutoIncrement, "generated": c.Generated,
		"invisible": c.Invisible, "compressed": c.Compressed, "start": c.RowStart, "end": c.RowEnd,
	} {
		if set {
			flags = append(flags, flag)
		}
	}
	slices.Sort(flags)
	return fmt.Sprint(text, flags)
}

// describeIndexes leaves out MySQL's unique keys: only MariaDB's can add to a row.
func (f *follower) describeIndexes(indexes map[string][]string) []string {
	var lines []string
	for name, columns := range indexes {
		if f.server.MariaDB || name == "PRIMARY" {
			lines = append(lines, strings.ToLower(fmt.Sprint("unique ", name, columns)))
		}
	}
	slices.Sort(lines)
	return lines
}
