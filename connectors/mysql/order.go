package mysql

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

// An order is a unique index that a table can be read by.
type order struct {
	index   string
	columns []string // quoted
	parts   []keyPart
}

// A keyPart says how a column's value gets from the server and back unchanged.
type keyPart struct {
	selected string
	// introducer precedes the value's bytes. A number has none.
	introducer string
}

func partOf(c *ddl.Column, first bool) (keyPart, bool) {
	name := conn.QuoteName(c.Name)
	switch c.Type {
	case ddl.TinyInt, ddl.SmallInt, ddl.MediumInt, ddl.Int, ddl.BigInt, ddl.Decimal, ddl.Year:
		return keyPart{name, ""}, true
	case ddl.Enum: // which sorts by its number, and gives the server no range to seek
		return keyPart{name + " + 0", ""}, !first
	case ddl.Date, ddl.Time, ddl.DateTime, ddl.Timestamp, ddl.UUID, ddl.Inet4, ddl.Inet6:
		return keyPart{name, "_utf8mb4"}, true
	case ddl.Binary, ddl.VarBinary:
		return keyPart{name, "_binary"}, true
	case ddl.Char, ddl.VarChar:
		if c.Charset == "utf8mb4" {
			return keyPart{name, "_utf8mb4"}, true
		}
		// Some character sets have codes that Unicode lacks, or has twice.
		return keyPart{"CAST(" + name + " AS BINARY)", "_" + c.Charset}, c.Charset != ""
	}
	return keyPart{}, false
}

var unusable = regexp.MustCompile(`INVISIBLE|IGNORED|USING HASH`)

// orderOf prefers the primary key, and may return nil. shown is the table as the server
// shows it, which alone tells of descending parts and of indexes that are switched off.
func orderOf(def *ddl.Table, shown string) (found *order) {
	if !slices.Contains([]string{"", "innodb", "rocksdb", "myisam", "aria"}, def.Engine) {
		return nil
	}
	for _, index := range def.Indexes {
		o := &order{index: index.Name}
		for i, p := range index.Parts {
			if c := def.ColumnIndex(p.Column); c >= 0 && !def.Columns[c].Nullable {
				if part, ok := partOf(&def.Columns[c], i == 0); ok {
					o.columns, o.parts = append(o.columns, conn.QuoteName(def.Columns[c].Name)), append(o.parts, part)
				}
			}
		}
		primary, head := index.Name == "PRIMARY", "UNIQUE KEY "+conn.QuoteName(index.Name)
		if primary {
			head = "PRIMARY KEY"
		}
		_, rest, plain := strings.Cut(shown, "\n  "+head+" ("+strings.Join(o.columns, ",")+")")
		if rest, _, _ = strings.Cut(rest, "\n"); plain && !unusable.MatchString(rest) && (primary || found == nil) {
			found = o
		}
	}
	return found
}

var number = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// within gives the conditions for a range. Text takes its column's collation.
func (o *order) within(r snapshot.Range) (conditions []string, err error) {
	conditions = r.Conditions(o.columns, func(column int, v []byte) string {
		if introducer := o.parts[column].introducer; introducer != "" {
			return introducer + " X'" + hex.EncodeToString(v) + "'"
		} else if !number.Match(v) {
			err = snapshot.KeyError(o.columns[column])
		}
		return string(v)
	})
	return conditions, err
}

// planOrder lets a scan go by key ranges if it can. selected are its query's columns, and
// override is the user's statement, if any.
func (s *snapshotter) planOrder(scan *scan, table shown, selected []string, override string) {
	name, text := scan.def.Name, table.definition()
	scan.Table = snapshot.Table{Events: scan.events, Definition: scan.query + text, Indivisible: override != "", Unlogged: !s.server.logs(name.Database)}
	plain, parts, isPlain := snapshot.Plain(override)
	if override != "" && (!isPlain || !slices.Equal(parts, []string{name.Database, name.Table})) {
		scan.Unordered = snapshot.OwnStatement
		return
	}
	if scan.order = orderOf(scan.def, text); scan.order == nil {
		scan.Unordered = snapshot.NoKey
		return
	}
	if override == "" {
		plain.From = quoted(name) + " FORCE INDEX (" + conn.QuoteName(scan.order.index) + ")"
	}
	for _, part := range scan.order.parts {
		if !slices.Contains(selected, part.selected) {
			selected = append(selected, part.selected)
		}
		scan.keyCells = append(scan.keyCells, slices.Index(selected, part.selected))
	}
	plain.Columns = strings.Join(selected, ", ")
	scan.Order, scan.ordered = len(scan.keyCells), plain
}
