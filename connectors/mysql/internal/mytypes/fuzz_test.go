package mytypes

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/fuzzing"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
)

// binaryContainer writes a small array, or an object if it has keys. A value starts with its type.
func binaryContainer(keys []string, values ...string) string {
	u16 := func(b []byte, n int) []byte { return binary.LittleEndian.AppendUint16(b, uint16(n)) }
	kind, start := byte(jsonSmallArray), 4+4*len(keys)+3*len(values)
	var entries, rest []byte
	for _, key := range keys {
		kind, entries, rest = jsonSmallObject, u16(u16(entries, start+len(rest)), len(key)), append(rest, key...)
	}
	for _, v := range values {
		if entries = append(entries, v[0]); v[0] >= jsonLiteral && v[0] <= jsonUint16 {
			entries = append(entries, (v + "\x00")[1:3]...)
		} else {
			entries, rest = u16(entries, start+len(rest)), append(rest, v[1:]...)
		}
	}
	return string(slices.Concat(u16(u16([]byte{kind}, len(values)), start+len(rest)), entries, rest))
}

func binaryDiff(op byte, path, value string) string {
	diff := string([]byte{op, byte(len(path))}) + path
	if op != diffRemove {
		diff += string([]byte{byte(len(value))}) + value
	}
	return diff
}

func FuzzJSON(f *testing.F) {
	const text, truth = "\x0c\x03a\"\n", "\x04\x01"
	document := binaryContainer([]string{"a", "bb"}, binaryContainer(nil,
		text, truth, "\x05\xff\xff", "\x0a\xff\xff\xff\xff\xff\xff\xff\xff", "\x0b\x00\x00\x00\x00\x00\x00\xf8\x3f",
		"\x0f\xf6\x04\x04\x02\x81\x32", "\x0f\x0c\x08\x00\x00\x00\x83\x10\xba\xb2\x19", "\x0f\x0b\x08\x00\x00\x00\x00\x10\x00\x00\x00", "\x0f\xfc\x01\xff",
	), binaryContainer([]string{"é"}, truth))
	for _, diffs := range []string{
		"", binaryDiff(diffReplace, "$.a[last-1]", text), binaryDiff(diffInsert, `$.bb."x y"`, truth) + binaryDiff(diffRemove, "$.a[0]", ""),
	} {
		if _, err := PatchJSON([]byte(document), []byte(diffs), new(envelope.Arena)); err != nil {
			f.Fatalf("the seed %q: %v", diffs, err)
		}
		f.Add([]byte(document), []byte(diffs))
	}
	// An array of 500, each of which is the array itself, and a path that goes round in it.
	f.Add([]byte("\x02\xf4\x01\xe0\x05"+strings.Repeat("\x02\x00\x00", 500)), []byte(binaryDiff(diffRemove, "$"+strings.Repeat("[0]", 80), "")))

	f.Fuzz(func(t *testing.T, cell, diffs []byte) {
		var a envelope.Arena
		fuzzing.Bounded(t, len(cell)+len(diffs), func() {
			if v, err := PatchJSON(cell, diffs, &a); err == nil && !json.Valid(v.Bytes()) {
				t.Fatalf("the patch gives %s", v.Bytes())
			}
			whole, err := jsonFromLog(cell, &a)
			if err == nil && !json.Valid(whole.Bytes()) {
				t.Fatalf("the cell gives %s", whole.Bytes())
			}
			// The tree that a patch opens must be written as the bytes are.
			if root, budget := (jsonNode{value: jsonDocument(cell)}), len(cell); err == nil && root.open(&budget) {
				w := newJSONWriter(len(cell), &a)
				if root.write(&w, 0); w.failed || !bytes.Equal(w.text, whole.Bytes()) {
					t.Fatalf("the cell gives %s, and its tree %s", whole.Bytes(), w.text)
				}
			}
		})
	})
}

// wireForms has a column of a table map for each form in which a column could be logged.
func wireForms(col *ddl.Column) (forms []binlog.Column) {
	metas := []int{0, 1, 2, 4, 8, col.Scale, col.Length, col.Length + 1, 2 * col.Length, 3 * col.Length, 4 * col.Length, 4*col.Length + 1, col.Length<<8 | col.Scale}
	for wireType := range 256 {
		if wireType <= int(binlog.TypeTime2) || wireType >= int(binlog.TypeVector) || wireType>>1 == int(binlog.TypeBlobCompressed)>>1 {
			for _, meta := range metas {
				forms = append(forms, binlog.Column{Type: binlog.ColumnType(wireType), Meta: uint16(meta)})
			}
		}
	}
	return forms
}

// FuzzColumn goes from a column's definition, by way of its default, to a cell's JSON.
func FuzzColumn(f *testing.F) {
	var modes []connect.Config
	for _, settings := range []string{"", iso + " " + asString, structured + " bigint.unsigned.handling.mode=precise", "time.precision.mode=connect decimal.handling.mode=double binary.handling.mode=hex"} {
		modes = append(modes, configure(f, settings))
	}
	for i, s := range slices.Concat(everyday, vectors, mariaDBOnly) {
		f.Add(s.definition, []byte(strings.Trim(s.pairs[0], "'")), uint8(i))
		f.Add(s.definition, []byte("\x99\xb2\xba\x10\x83\x00\x00\x01"[:1+i%8]), uint8(i))
	}
	for i, definition := range defaults {
		f.Add(definition, []byte{}, uint8(i))
	}
	for _, definition := range []string{"BINARY(99999999) NOT NULL", "BIT(99999999) NOT NULL", "DECIMAL(99999999)", "DECIMAL(5,999999) DEFAULT 1", "TIME(12) DEFAULT 1", "DATETIME(12)"} {
		f.Add(definition, []byte("\x80\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"), uint8(0))
	}
	noServer := func(context.Context, string, func([][]byte) error) error { return errors.New("there is no server") }

	f.Fuzz(func(t *testing.T, definition string, cell []byte, mode uint8) {
		fuzzing.Bounded(t, len(definition)+len(cell), func() {
			catalog, name := ddl.NewCatalog(ddl.Server{MariaDB: mode&4 != 0}), ddl.Name{Database: "d", Table: "t"}
			catalog.Apply(ddl.Session{}, "CREATE TABLE d.t (c "+definition+") CHARSET utf8mb4")
			table := catalog.Table(name)
			if table == nil || table.Unknown != "" || len(table.Columns) == 0 {
				return
			}
			m, err := NewMapper(modes[mode&3], noServer, slog.New(slog.DiscardHandler)).Map(t.Context(), name, &table.Columns[0])
			if err == nil {
				checkCell(t, m, wireForms(&table.Columns[0]), cell)
			}
		})
	})
}

func checkCell(t *testing.T, m *Mapping, forms []binlog.Column, cell []byte) {
	decoders := []Decoder{m.FromText}
	for _, wire := range forms {
		if decode := m.fromLog(wire); decode != nil {
			decoders = append(decoders, decode)
		}
	}
	encode, err := jsonenc.Plan(m.Schema, jsonenc.Options{})
	check(t, err)
	var a envelope.Arena
	for _, decode := range decoders {
		a.Reset()
		input := slices.Clip(bytes.Clone(cell))
		v, err := decode(input, &a)
		if !bytes.Equal(input, cell) {
			t.Fatal("the decoder changed its input")
		}
		if err == nil {
			if text, err := encode(nil, v); err != nil || text != nil && !json.Valid(text) {
				t.Fatalf("the value %s is written as %s: %v", show(m.Schema, v), text, err)
			}
		}
	}
}
