package mytypes

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
	"github.com/spoorcdc/spoor/envelope"
)

func TestOnMySQL(t *testing.T) {
	l := startLab(t, localmysql.DefaultVersion())
	l.testSamples(t, everyday, mayNotAllocate)
	l.testSamples(t, rare, mayAllocate)
	if l.writer.Server.Flavor == conn.MySQL {
		l.testSamples(t, mysqlOnly, mayAllocate)
		t.Run("partial JSON", l.testPartialJSON)
	}
	if l.writer.Server.Flavor == conn.MySQL && l.writer.Server.Number >= 90000 {
		l.testSamples(t, vectors, mayNotAllocate)
	}
	t.Run("defaults", l.testDefaults)
	t.Run("shown labels", l.testShownLabels)
	t.Run("wrong definitions", l.testWrongDefinitions)
}

func TestOnMariaDB(t *testing.T) {
	l := startLab(t, localmysql.MariaDB)
	l.testSamples(t, slices.Concat(everyday, rare, mariaDBOnly), mayAllocate)
	t.Run("defaults", l.testDefaults)
	t.Run("shown labels", l.testShownLabels)

	l.exec(t, "SET column_compression_zlib_wrap = ON")
	l.testSamples(t, []sample{of("BLOB COMPRESSED", "REPEAT('a', 300)", strings.Repeat("61", 300))}, mayAllocate)

	l.exec(t, "SET GLOBAL mysql56_temporal_format = OFF")
	old := slices.DeleteFunc(slices.Clone(everyday), func(s sample) bool { return !strings.Contains(s.definition, "TIME") })
	for scale := 1; scale <= 6; scale++ {
		fraction := "." + "987654"[:scale]
		old = append(old,
			of(fmt.Sprintf("TIME(%d)", scale), "'23:59:58"+fraction+"'", "23:59:58"+fraction+"Z").under(iso),
			of(fmt.Sprintf("DATETIME(%d)", scale), "'9999-12-31 23:59:58"+fraction+"'", "9999-12-31T23:59:58"+fraction+"Z").under(iso),
			of(fmt.Sprintf("TIMESTAMP(%d) NULL", scale), "'2024-12-31 23:59:58"+fraction+"'", "2024-12-31T15:59:58"+fraction+"Z"))
	}
	t.Run("old temporal format", func(t *testing.T) {
		table := l.create(t, "TIME(2)")
		l.exec(t, "INSERT INTO %s (c) VALUES (0)", table.Name)
		if wire, _ := l.changes(t, table); wire.Type != binlog.TypeTime {
			t.Fatalf("the server logs %s in today's format", describeWire(wire))
		}
		l.testSamples(t, old, mayAllocate)
	})
}

type allocation int

const (
	mayAllocate allocation = iota
	mayNotAllocate
)

func (l *lab) testSamples(t *testing.T, samples []sample, rule allocation) {
	for _, s := range samples {
		t.Run(fmt.Sprintf("%.40s", s.definition), func(t *testing.T) {
			table := l.create(t, s.definition)
			var values []string
			for pair := range slices.Chunk(s.pairs, 2) {
				values = append(values, "("+pair[0]+")")
			}
			l.exec(t, "INSERT INTO %s (c) VALUES %s", table.Name, strings.Join(values, ", "))
			wire, changes := l.changes(t, table)
			m := l.mapping(t, table, s.settings)
			fromLog, err := m.FromLog(wire)
			check(t, err)
			for i, text := range l.textCells(t, table, m) {
				want, cell := s.pairs[2*i+1], changes[i].after.Data
				if got := outcome(m, fromLog, cell); got != want {
					t.Errorf("%s: the log's %.60x gives %.200q, want %.200q", values[i], cell, got, want)
				}
				if got := outcome(m, m.FromText, text); got != want && (wire.Type != binlog.TypeJSON || !sameJSON(got, want)) {
					t.Errorf("%s: the snapshot's %.60q gives %.200q, want %.200q", values[i], text, got, want)
				}
				if rule == mayNotAllocate && s.settings != "event.converting.failure.handling.mode=warn" {
					wantNoAllocation(t, fromLog, cell)
					wantNoAllocation(t, m.FromText, text)
				}
				survivesDamage(fromLog, cell)
				survivesDamage(m.FromText, text)
			}
		})
	}
}

func outcome(m *Mapping, decode Decoder, cell []byte) string {
	v, err := decode(cell, &envelope.Arena{})
	switch {
	case errors.Is(err, semantic.ErrDoesNotFit):
		return unfit
	case err != nil:
		return err.Error()
	default:
		return show(m.Schema, v)
	}
}

// sameJSON allows for the spaces of a snapshot, and the case of its escapes.
func sameJSON(snapshot, log string) bool {
	var compact bytes.Buffer
	return json.Compact(&compact, []byte(snapshot)) == nil && strings.EqualFold(compact.String(), log)
}

func wantNoAllocation(t *testing.T, decode Decoder, cell []byte) {
	t.Helper()
	var a envelope.Arena
	if n := testing.AllocsPerRun(100, func() {
		a.Reset()
		_, _ = decode(cell, &a)
	}); n > 0 {
		t.Errorf("decoding %.40x makes %v allocations", cell, n)
	}
}

// survivesDamage fails by a panic or by never ending.
func survivesDamage(decode Decoder, cell []byte) {
	random := rand.New(rand.NewPCG(uint64(len(cell)), 1))
	var a envelope.Arena
	for range min(400, 200000/(1+len(cell))) {
		damaged := append(bytes.Clone(cell), 0)
		for range 1 + random.IntN(3) {
			damaged[random.IntN(len(damaged))] = []byte{0, 0xff, byte(random.IntN(16)), byte(random.Uint32())}[random.IntN(4)]
		}
		size := []int{len(cell), random.IntN(len(damaged) + 1)}[random.IntN(2)]
		_, _ = decode(damaged[:size:size], &a)
		a.Reset()
	}
}

func (l *lab) testDefaults(t *testing.T) {
	for _, definition := range defaults {
		table := l.create(t, definition)
		l.exec(t, "INSERT INTO %s () VALUES ()", table.Name)
		m := l.mapping(t, table, "")
		if col := table.Columns[1]; col.Default.Kind == ddl.DefaultHex && col.Debezium.Default == nil && m.Schema.Default.IsNull() {
			continue // Debezium reads none on MariaDB
		}
		if got, want := show(m.Schema, m.Schema.Default), outcome(m, m.FromText, l.textCells(t, table, m)[0]); got != want {
			t.Errorf("%s has the default %q, but a row has %q", definition, got, want)
		}
	}
}

func (l *lab) testWrongDefinitions(t *testing.T) {
	definitions := []string{"TINYINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(5,2)", "DECIMAL(5,1)", "BIT(3)", "BIT(4)", "YEAR", "DATE",
		"TIME", "TIME(1)", "DATETIME(1)", "DATETIME(2)", "TIMESTAMP(1)", "CHAR(4)", "CHAR(4) CHARSET latin1", "VARCHAR(4)", "VARBINARY(4)",
		"BLOB", "ENUM('a')", "SET('a')", "SET(" + labels(9) + ")", "GEOMETRY"}
	var mappings []*Mapping
	var wires []binlog.Column
	for _, definition := range definitions {
		table := l.create(t, definition)
		l.exec(t, "INSERT INTO %s () VALUES ()", table.Name)
		wire, _ := l.changes(t, table)
		mappings, wires = append(mappings, l.mapping(t, table, "")), append(wires, wire)
	}
	for i, m := range mappings {
		for j, wire := range wires {
			if _, err := m.FromLog(wire); (err == nil) != (i == j) {
				t.Errorf("%s logged as %s: %v", definitions[i], definitions[j], err)
			}
		}
	}
	const want = "column c is defined as CHAR(4) in latin1, but the binlog has CHAR or BINARY of 16 bytes"
	if _, err := mappings[17].FromLog(wires[16]); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestWrappedBigintIsWarnedOf(t *testing.T) {
	var logged bytes.Buffer
	m, err := NewMapper(configure(t, ""), nil, slog.New(slog.NewTextHandler(&logged, nil))).
		Map(t.Context(), ddl.Name{Database: "d", Table: "t"}, &ddl.Column{Name: "c", Type: ddl.BigInt, Unsigned: true})
	check(t, err)
	if outcome(m, m.FromText, []byte("9223372036854775807")); logged.Len() > 0 {
		t.Errorf("a value that fits is warned of: %s", &logged)
	}
	outcome(m, m.FromText, []byte("9223372036854775808"))
	if text := logged.String(); !strings.Contains(text, "d.t.c") || !strings.Contains(text, "bigint.unsigned.handling.mode=precise") {
		t.Errorf("the warning lacks the column or the cure: %q", text)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"time.precision.mode=adaptive":          "no longer supported",
		"converters=x":                          "x.type",
		"converters=x x.type=com.example.Mine":  "runs no JVM",
		converter + " b.selector=(":             "b.selector",
		"bigint.unsigned.handling.mode=unknown": "long, precise",
	} {
		_, problems := parse(settings)
		if err := connect.Failure(problems); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
