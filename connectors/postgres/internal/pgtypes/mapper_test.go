package pgtypes

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/postgres/localpg"
	"github.com/spoorcdc/spoor/envelope"
)

func logTo(w io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }

// A database is a session with the SessionSettings on a real server.
type database struct{ *pgx.Conn }

func (d database) exec(t *testing.T, sql string) {
	t.Helper()
	if _, err := d.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
}

// column returns a column of the given definition, whose table is gone.
func (d database) column(t *testing.T, definition string) (col Column) {
	t.Helper()
	d.exec(t, "CREATE TABLE t (c "+definition+")")
	err := d.QueryRow(t.Context(), `
		SELECT attname::text, atttypid, atttypmod, attnotnull, coalesce(pg_get_expr(adbin, adrelid), '')
		FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
		WHERE attrelid = 't'::regclass AND attnum = 1`).Scan(&col.Name, &col.OID, &col.TypMod, &col.NotNull, &col.Default)
	if err != nil {
		t.Fatal(err)
	}
	d.exec(t, "DROP TABLE t")
	return col
}

func (d database) mapper() *Mapper { return NewMapper(config(""), d, logTo(io.Discard)) }

func mustMap(t *testing.T, m *Mapper, col Column) *Mapping {
	t.Helper()
	mapping, err := m.Map(t.Context(), col)
	if err != nil {
		t.Fatal(err)
	}
	return mapping
}

func TestOnServer(t *testing.T) {
	server, err := localpg.Start(t.Context(), localpg.Options{Settings: map[string]string{
		"DateStyle": "German", "TimeZone": "Asia/Kathmandu", "IntervalStyle": "sql_standard", "bytea_output": "escape",
		"extra_float_digits": "-10", "quote_all_identifiers": "on", "standard_conforming_strings": "off",
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	cfg, err := pgx.ParseConfig(server.URL("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	cfg.RuntimeParams = SessionSettings()
	conn, err := pgx.ConnectConfig(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(context.Background())

	for name, test := range map[string]func(*testing.T, database){
		"text forms": testTextForms, "defaults": testDefaults, "new enum label": testNewEnumLabel,
		"namesakes": testNamesakes, "domains": testDomains, "dropped types": testDroppedTypes,
	} {
		t.Run(name, func(t *testing.T) {
			d := database{conn}
			d.exec(t, "BEGIN")
			defer d.exec(t, "ROLLBACK")
			test(t, d)
		})
	}
}

func testTextForms(t *testing.T, d database) {
	for _, c := range []struct{ definition, literal, want string }{
		{"timestamptz", "2020-02-01 01:02:03+02", `"2020-01-31T23:02:03.000000Z"`},
		{"date", "0001-01-01 BC", "-719528"},
		{"interval", "-1 mon 1 day -00:00:01.000001", "-2543401000001"},
		{"bytea[]", `{"\\x00ff",NULL}`, `["\x00\xff" null]`},
		{"float8", "0.1234567890123456", "0.1234567890123456"},
		{"money", "-1.28", `"\x80"`},
		{"int2vector", "1 2", "[1 2]"},
		{"int4[]", "[0:1]={1,2}", "[1 2]"},
	} {
		m := mustMap(t, d.mapper(), d.column(t, c.definition))
		result := d.PgConn().ExecParams(t.Context(), "SELECT $1::"+c.definition, [][]byte{[]byte(c.literal)}, nil, nil, nil).Read()
		if result.Err != nil {
			t.Fatal(result.Err)
		}
		if got := show(decode(t, m, string(result.Rows[0][0]))); got != c.want {
			t.Errorf("%s %s is %s, want %s", c.definition, c.literal, got, c.want)
		}
	}
}

func testDefaults(t *testing.T, d database) {
	for definition, want := range map[string]string{
		"int DEFAULT -5":                          "-5",
		"int DEFAULT 1 + 1":                       "null",
		"serial":                                  "0",
		`text DEFAULT E'it''s \\'`:                `"it's \\"`,
		"timestamp DEFAULT now()":                 "0",
		"timestamp DEFAULT 'infinity'":            "9223372036854775807",
		"timestamptz DEFAULT 'infinity'":          "null",
		"date DEFAULT '2020-02-01'":               "18293",
		"numeric(8,2) DEFAULT 1.5":                `"\x00\x96"`,
		"numeric(8,2) DEFAULT 1.555":              "null",
		"interval DEFAULT '1 day 1 sec'":          "86401000000",
		"varchar(3) DEFAULT NULL::varchar":        "null",
		"int[] DEFAULT '{1}'":                     "null",
		"uuid DEFAULT md5(random()::text)::uuid ": `"00000000-0000-0000-0000-000000000000"`,
	} {
		if got := show(mustMap(t, d.mapper(), d.column(t, definition)).Schema.Default); got != want {
			t.Errorf("%s: the default is %s, want %s", definition, got, want)
		}
	}
	if got := show(mustMap(t, d.mapper(), d.column(t, "int NOT NULL DEFAULT 7")).Filler); got != "7" {
		t.Errorf("the filler of a column with a default is %s", got)
	}
}

func testNewEnumLabel(t *testing.T, d database) {
	d.exec(t, "CREATE TYPE mood AS ENUM (); CREATE DOMAIN feeling AS mood")
	mapper := d.mapper()
	for _, c := range []struct{ definition, label, text string }{{"mood", "a", "a"}, {"mood[]", "b", "{a,b}"}, {"feeling", "c", "c"}} {
		col := d.column(t, c.definition)
		stale := mustMap(t, mapper, col)
		d.exec(t, "ALTER TYPE mood ADD VALUE '"+c.label+"'")
		if _, err := mustMap(t, mapper, col).Decode([]byte(c.text), new(envelope.Arena)); !errors.Is(err, ErrStaleType) {
			t.Errorf("%s: a new label gave error %v", c.definition, err)
		}
		want, err := stale.Lenient([]byte(c.text), new(envelope.Arena))
		if err != nil {
			t.Errorf("%s: the lenient decoder failed: %v", c.definition, err)
		}
		mapper.Forget()
		if got := decode(t, mustMap(t, mapper, col), c.text); !got.Equal(want) {
			t.Errorf("%s: got %s, but leniently %s", c.definition, show(got), show(want))
		}
	}
	if allowed, _ := mustMap(t, mapper, d.column(t, "mood")).Schema.Param("allowed"); allowed != "a,b,c" {
		t.Errorf("the schema allows %q", allowed)
	}
}

func testNamesakes(t *testing.T, d database) {
	d.exec(t, `CREATE SCHEMA a; CREATE SCHEMA b;
		CREATE TYPE a.hstore AS ENUM ('x'); CREATE TYPE b.hstore AS ENUM ('y'); CREATE TYPE a.int4 AS (n int)`)
	mapper := d.mapper()
	for definition, want := range map[string]string{"a.hstore": "x", "b.hstore": "y"} {
		if allowed, _ := mustMap(t, mapper, d.column(t, definition)).Schema.Param("allowed"); allowed != want {
			t.Errorf("%s allows %q, want %q", definition, allowed, want)
		}
	}
	if m := mustMap(t, mapper, d.column(t, "a.int4")); m != nil {
		t.Errorf("a composite called int4 is mapped to %v", m.Schema.Type)
	}
}

func testDomains(t *testing.T, d database) {
	d.exec(t, "CREATE DOMAIN code AS varchar(7); CREATE DOMAIN sku AS code")
	m := mustMap(t, d.mapper(), d.column(t, "sku"))
	if m.Schema != envelope.Optional(envelope.TypeString) || !m.IsText || m.DriverLength != 7 || m.TypeName != "sku" {
		t.Errorf("got %+v with schema %+v", m, m.Schema)
	}
}

func testDroppedTypes(t *testing.T, d database) {
	d.exec(t, "CREATE DOMAIN amount AS int; CREATE TYPE gone AS ENUM ('a'); CREATE TYPE replaced AS ENUM ('a')")
	amount, gone, replaced := d.column(t, "amount"), d.column(t, "gone"), d.column(t, "replaced")
	amount.TypeName = "int4"
	gone.TypeNamespace, gone.TypeName = "public", "gone"
	replaced.TypeNamespace, replaced.TypeName = "public", "replaced"
	d.exec(t, "DROP DOMAIN amount; DROP TYPE gone, replaced; CREATE TYPE replaced AS ENUM ('a', 'b')")

	if got := show(decode(t, mustMap(t, d.mapper(), amount), "5")); got != "5" {
		t.Errorf("a value of a dropped domain is %s", got)
	}
	if got := show(decode(t, mustMap(t, d.mapper(), gone), "a")); got != `"a"` {
		t.Errorf("a value of a dropped enum is %s", got)
	}
	if allowed, _ := mustMap(t, d.mapper(), replaced).Schema.Param("allowed"); allowed != "a,b" {
		t.Errorf("a replaced enum allows %q", allowed)
	}
}

func TestPlaceholderSetting(t *testing.T) {
	if got := mapType("toasted.value.placeholder=hex:00Ff", builtIn("bytea"), -1).Placeholder; got.Text() != "\x00\xff" {
		t.Errorf("the placeholder is %s", show(got))
	}
	_, problems := Settings.Parse(map[string]string{"unavailable.value.placeholder": "hex:0"})
	if err := connect.Failure(problems); err == nil || !strings.Contains(err.Error(), "hexadecimal") {
		t.Errorf("half a byte gave error %v", err)
	}
}
