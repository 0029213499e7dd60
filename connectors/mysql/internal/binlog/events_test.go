package binlog

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
)

func TestOrdinalsAreDebeziumsEventCount(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec("CREATE TABLE t (v CHAR(1))")
		f.mark()
		const twoInserts = "BEGIN; INSERT INTO t VALUES ('a'); INSERT INTO t VALUES ('b'); COMMIT"
		if f.exec(twoInserts); f.flavor == conn.MySQL {
			f.exec("SET binlog_transaction_compression = ON, binlog_rows_query_log_events = ON")
		}
		f.exec("INSERT INTO t SELECT 'c' FROM t AS with_a_name_that_compresses_well_well_well_well_well_well LIMIT 1")
		ordinals := func(req Request) (got []int64) {
			f.read(req, func(e *Event) {
				if e.Kind == KindRows {
					got = append(got, e.Ordinal)
				}
			})
			return got
		}
		f.same("without statements", ordinals(Request{From: f.from}), []string{"[2 4 3]", "[2 4 2]"}[f.flavor])
		f.same("with statements", ordinals(Request{From: f.from, Statements: true}), []string{"[2 4 3]", "[3 6 3]"}[f.flavor])
	})
}

func TestSessionOfAStatement(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec("SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', character_set_client = latin1, collation_connection = utf8mb4_bin, collation_server = ascii_general_ci, time_zone = '+08:00'")
		for _, explicit := range []bool{false, true} {
			f.mark()
			f.exec(fmt.Sprintf("SET explicit_defaults_for_timestamp = %v; CREATE TABLE is_%[1]v (at TIMESTAMP DEFAULT '2024-01-01')", explicit))
			var got []string
			f.read(Request{From: f.from}, func(e *Event) {
				if e.Kind == KindQuery {
					s, err := e.Query.Session()
					f.must(err)
					got = append(got, fmt.Sprintln(string(e.Query.Database), e.Query.Thread, s.SQLMode, s.ClientCollation, s.ServerCollation,
						s.HasExplicitDefaults, s.ExplicitDefaults))
				}
			})
			const ansiQuotes, noBackslashEscapes = 1 << 2, 1 << 20
			f.expect(got, fmt.Sprintln("d", f.db.ID, ansiQuotes|noBackslashEscapes, 8, 11, true, explicit))
		}
	})
}

func TestXA(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec("CREATE TABLE t (v CHAR(1))")
		f.mark()
		f.exec("XA START 'g','b',7; INSERT INTO t VALUES ('a'); XA END 'g','b',7; XA PREPARE 'g','b',7; XA ROLLBACK 'g','b',7")
		f.exec("XA START 'h'; INSERT INTO t VALUES ('b'); XA END 'h'; XA COMMIT 'h' ONE PHASE")
		const g, h = "X'67',X'62',7", "X'68',X'',1"
		if f.flavor == conn.MySQL {
			f.expect(f.story(Request{From: f.from}), "XA START "+g, "insert (a)", "XA END "+g, "prepare "+g+" false", "XA ROLLBACK "+g,
				"XA START "+h, "insert (b)", "XA END "+h, "prepare "+h+" true")
			return
		}
		f.expect(f.story(Request{From: f.from}), "insert (a)", "XA END "+g, "prepare "+g+" false", "XA ROLLBACK "+g, "insert (b)", "commit")
		var groups []string
		f.read(Request{From: f.from}, func(e *Event) {
			if e.Kind == KindGroup && (e.Group.PreparesXA || e.Group.EndsXA) {
				groups = append(groups, fmt.Sprint(e.Group.PreparesXA, e.Group.Standalone, e.Group.Void, e.XID))
			}
		})
		f.expect(groups, "true false false "+g, "false true false "+g)
	})
}

// Hazard M11: the reader shows what the connector must refuse.
func TestOtherFormatsAreTold(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec("CREATE TABLE t (id CHAR(1) PRIMARY KEY, v CHAR(1), w CHAR(1)); INSERT INTO t VALUES ('1', 'a', 'b')")
		f.mark()
		f.exec("SET binlog_row_image = MINIMAL; UPDATE t SET w = NULL; SET binlog_format = STATEMENT, @v = 'c'; UPDATE t SET v = @v")
		f.expect(f.story(Request{From: f.from}), "update (1,absent,absent) (absent,absent,null)", "commit", "UPDATE t SET v = @v", "commit")
		f.read(Request{From: f.from}, func(e *Event) {
			if e.Kind == KindRows && e.Rows.isComplete() {
				f.Error("a minimal image counts as complete")
			}
		})
	})
}

// Hazard M10.
func TestPartialJSONIsLentWhole(t *testing.T) {
	f := newFixture(t, conn.MySQL)
	f.exec(`CREATE TABLE t (a JSON, n JSON, b JSON, v CHAR(1));
		INSERT INTO t VALUES ('[1]', NULL, JSON_OBJECT('first', 1, 'second', 2, 'pad', REPEAT('x', 200)), 'v')`)
	f.mark()
	f.exec(`SET binlog_row_value_options = PARTIAL_JSON; UPDATE t SET a = '[2]', b = JSON_SET(b, '$.first', 5, '$.second', 6)`)
	var after []Cell
	f.read(Request{From: f.from}, func(e *Event) {
		if e.Kind == KindRows {
			after = f.images(e)[1]
		}
	})
	f.same("cells", []any{after[0].State, after[1].State, after[2].State, string(after[3].Data)}, []any{Present, Null, Diff, "v"})
	f.same("diffs", string(after[2].Data), "\x00\x07$.first\x03\x05\x05\x00\x00\x08$.second\x03\x05\x06\x00")
}

func TestHiddenColumnsOfIndexesAreNotLogged(t *testing.T) {
	f := newFixture(t, conn.MySQL)
	f.exec(`CREATE TABLE t (j JSON, v CHAR(1), KEY ((CAST(j->'$.a' AS CHAR(9) ARRAY))), KEY ((CAST(j->'$.b' AS DECIMAL(4,2) ARRAY))),
		KEY ((CAST(j->'$.c' AS UNSIGNED ARRAY))), KEY ((CAST(j->'$.d' AS DATETIME ARRAY))), KEY ((CAST(j->'$.e' AS DATE ARRAY))), KEY ((UPPER(v))))`)
	f.mark()
	f.exec(`INSERT INTO t VALUES ('{"a": ["x"], "b": [1.5], "c": [1, 2]}', 'v'); UPDATE t SET v = 'w'`)
	var got []string
	f.read(Request{From: f.from}, func(e *Event) {
		if e.Kind == KindRows {
			for _, image := range f.images(e) {
				got = append(got, fmt.Sprint(string(image[1].Data), len(image), e.Rows.isComplete()))
			}
		}
	})
	f.expect(got, "v2 true", "v2 true", "w2 true")
}

func TestMariaDBsOwnColumns(t *testing.T) {
	f := newFixture(t, conn.MariaDB)
	f.setGlobal("mysql56_temporal_format", "OFF")
	columns, values := "a VARCHAR(254) CHARSET latin1 COMPRESSED, b VARCHAR(255) CHARSET latin1 COMPRESSED, c TEXT COMPRESSED", "'a', 'b', REPEAT('c', 999)"
	for digits := range 7 {
		columns += fmt.Sprintf(", t%d TIME(%[1]d), d%[1]d DATETIME(%[1]d), s%[1]d TIMESTAMP(%[1]d) NULL", digits)
		values += ", NOW(6), NOW(6), NOW(6)"
	}
	f.exec("CREATE TABLE t (" + columns + ", u UUID, i INET6, z CHAR(3)); INSERT INTO t VALUES (" + values + ", UUID(), '::1', 'end')")
	var got []string
	f.read(Request{From: f.from}, func(e *Event) {
		if e.Kind == KindRows {
			for i := range 21 {
				e.Table.SetFraction(3+i, i/3)
			}
			for _, row := range f.images(e) {
				got = append(got, string(row[0].Data), string(row[1].Data), string(row[len(row)-1].Data))
			}
		}
	})
	f.expect(got, "\x00a", "\x00b", "end")
}

func TestATwoPhaseAlterCountsOnce(t *testing.T) {
	f := newFixture(t, conn.MariaDB)
	f.exec("CREATE TABLE t (v INT); INSERT INTO t VALUES (1), (1); SET binlog_alter_two_phase = ON")
	f.mark()
	if f.db.Exec(f.Context(), "ALTER TABLE t ADD UNIQUE (v)") == nil {
		t.Fatal("duplicates are accepted")
	}
	f.exec("ALTER TABLE t ADD w INT")
	var void []bool
	f.read(Request{From: f.from}, func(e *Event) {
		if e.Kind == KindGroup {
			void = append(void, e.Group.Void)
		}
	})
	f.same("void", void, "[true true true false]")
}

func TestHeldEventsAreReadAgain(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.exec("CREATE TABLE t (v CHAR(1)); INSERT INTO t VALUES ('a'), ('b'); UPDATE t SET v = 'c' LIMIT 1; DELETE FROM t")
		var held [][]byte
		maps := map[*TableMap]bool{}
		f.read(Request{From: f.from}, func(e *Event) {
			if e.Kind == KindTableMap || e.Kind == KindRows {
				held, maps[e.Table] = append(held, bytes.Clone(e.Raw)), true
			}
		})
		f.same("distinct table maps", len(maps), 1)
		var d Decoder
		if _, err := d.Decode(held[1]); err == nil || !strings.Contains(err.Error(), "no table map") {
			f.Errorf("rows without a table map: %v", err)
		}
		var got []string
		for _, raw := range held {
			e, err := d.Decode(raw)
			f.must(err)
			got = append(got, f.tell(e))
		}
		f.expect(got, "", "insert (a) (b)", "", "update (a) (c)", "", "delete (c) (b)")
	})
}
