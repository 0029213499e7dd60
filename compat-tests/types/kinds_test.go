package types

import (
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/compat-tests/internal/sample"
)

// A kind is a column's type, with the SQL that judges its values. In a condition,
// v is the column's value, j the record's as json, and t that as text.
type kind struct {
	name  string
	draw  func() string
	holds string // whether j is v
	unfit string // whether the schema cannot hold v; "" for never
	uses  use
}

// A use is a place for a type beside that of a plain column.
type use int

const (
	inKey use = 1 << iota
	inArray
	anywhere = inKey | inArray
)

// doesNotFit is the condition for a value that must arrive as null.
func (k kind) doesNotFit() string {
	if k.unfit == "" {
		return "false"
	}
	return "(" + k.unfit + ")"
}

// wrong is the condition for a record's value that is not the column's.
func (k kind) wrong() string {
	return fmt.Sprintf("(CASE WHEN v IS NULL OR %s THEN t IS NULL ELSE %s END) IS NOT TRUE", k.doesNotFit(), k.holds)
}

func (k kind) value() string { return "(" + k.draw() + ")::" + k.name }

func (g *generator) nullable(k kind) string {
	if g.IntN(10) == 0 {
		return "NULL"
	}
	return k.value()
}

func (g *generator) arrayOf(k kind) kind {
	array := kind{name: k.name + "[]"}
	array.draw = func() string {
		if g.IntN(10) == 0 {
			return fmt.Sprintf("array_fill(%s, %s)", k.value(), sample.Pick(g, "'{2}', '{-1}'", "'{2,1}'"))
		}
		return "ARRAY[" + sample.Join(g.IntN(5), ",", func() string { return g.nullable(k) }) + "]"
	}
	array.unfit = fmt.Sprintf("array_ndims(v) > 1 OR EXISTS (SELECT FROM unnest(v) e (v) WHERE %s)", k.doesNotFit())
	array.holds = fmt.Sprintf(`json_array_length(j) = cardinality(v) AND NOT EXISTS (
		SELECT FROM ROWS FROM (unnest(v), json_array_elements(j), json_array_elements_text(j)) e (v, j, t) WHERE %s)`, k.wrong())
	return array
}

// kinds returns every type, and arrays of those that can have them.
func (r *round) kinds() []kind {
	all := slices.Concat(r.numbers(), r.times(), r.texts(), r.binaries(), r.shapes(), r.vectors())
	for _, k := range all {
		if k.uses&inArray != 0 {
			all = append(all, r.arrayOf(k))
		}
	}
	return all
}

func (r *round) numbers() []kind {
	floats := []string{"NaN", "Infinity", "-Infinity", "0", "-0"}
	kinds := []kind{
		{"bool", oneOf("t", "f"), "j::text = v::text", "", anywhere},
		{"int2", r.integer(16), "j::text::numeric = v", "", anywhere},
		{"int4", r.integer(32), "j::text::numeric = v", "", anywhere},
		{"int8", r.integer(64), "j::text::numeric = v", "", anywhere},
		{"oid", r.integer(32), "j::text::numeric = v::int8", "", anywhere},
		{"float4", r.withEdges(func() string { return literal(r.float32()) }, floats...), "float4send(t::float4) = float4send(v)", "", anywhere},
		{"float8", r.withEdges(func() string { return literal(r.float64()) }, floats...), "float8send(t::float8) = float8send(v)", "", anywhere},
		r.decimalKind("numeric", r.withEdges(func() string {
			return r.decimal(sample.Pick(r.generator, 5, 40, 400), sample.Pick(r.generator, 5, 40, 400))
		},
			"NaN", "Infinity", "-Infinity", "0", "1e-400", "128", "-128", "9223372036854775808"), "(j ->> 'value', (j ->> 'scale')::int)", anywhere),
		r.decimalKind("money", func() string { return fmt.Sprintf("(%s::numeric * 0.01)", r.integer(64)()) }, "(t, 2)", inKey),
	}
	for _, most := range []int{18, 40, 1000} {
		precision := 1 + r.IntN(most)
		scale := r.IntN(precision + 1)
		draw := r.withEdges(func() string { return r.decimal(precision-scale, scale) }, "NaN", "0")
		kinds = append(kinds, r.decimalKind(fmt.Sprintf("numeric(%d,%d)", precision, scale), draw, fmt.Sprintf("(t, %d)", scale), anywhere))
	}
	return kinds
}

// decimalKind takes the arguments of decimal_of.
func (r *round) decimalKind(name string, draw func() string, arguments string, uses use) kind {
	const isFinite = "v::numeric NOT IN ('NaN', 'Infinity', '-Infinity')"
	switch r.config["decimal.handling.mode"] {
	case "double":
		return kind{name, draw, "CASE WHEN abs(v::numeric) < 1e-320 THEN abs(t::float8) <= 1e-320 ELSE t::float8 = v::numeric::float8 END",
			isFinite + " AND abs(v::numeric) >= 1.7976931348623159e308", uses}
	case "string":
		return kind{name, draw, `CASE t WHEN 'NAN' THEN 'NaN' WHEN 'POSITIVE_INFINITY' THEN 'Infinity' WHEN 'NEGATIVE_INFINITY' THEN '-Infinity'
			ELSE t END = v::numeric::text`, "", uses}
	default:
		return kind{name, draw, "decimal_of" + arguments + " = v::numeric", "NOT " + isFinite, uses}
	}
}

func (r *round) times() []kind {
	mode := r.config["time.precision.mode"]
	date := kind{"date", r.withEdges(func() string { return r.day(2145042905) }, "infinity", "-infinity", "4714-11-24 BC", "5874897-12-31", "0001-02-29 BC"),
		"unless_infinite(v, t::int = int_of(date_send(v)) + 10957, t, '-2147472691', '2146033979')", "", anywhere}
	zonedTime := kind{"timetz", r.withEdges(r.zonedClock, "24:00+00", "24:00-15:59:59", "00:00+15:59:59"),
		"t LIKE '%Z' AND (micros(v::time) - extract(timezone FROM v) * 1e6 - micros(rtrim(t, 'Z')::time)) % 86400e6 = 0", "", anywhere}
	switch mode {
	case "isostring":
		date.holds = "CASE WHEN isfinite(v) THEN iso_moment(t)::date = v ELSE unless_infinite(v, false, t, '-5877611-06-22Z', '+5877611-06-21Z') END"
	case "structured":
		date.holds = "struct_moment(j)::date = v"
		zonedTime.holds = "struct_clock(j) = micros(v::time) AND (j ->> 'offsetSeconds')::int = extract(timezone FROM v)"
	}
	kinds := []kind{date, zonedTime, r.intervalKind()}
	for _, precision := range []int{6, r.IntN(4), 3 + r.IntN(3)} {
		zoned := kind{fmt.Sprintf("timestamptz(%d)", precision), r.timestamp(),
			"coalesce(iso_moment(t), t)::timestamp = v AT TIME ZONE 'UTC'", "", anywhere}
		if mode == "structured" {
			zoned.holds = "struct_moment(j)::timestamp = v AT TIME ZONE 'UTC' AND coalesce(j ->> 'offsetSeconds', '0') = '0'"
		}
		kinds = append(kinds, zoned, r.timeKind(precision), r.timestampKind(precision))
	}
	return kinds
}

// perMicrosecond is how many of the mode's units a microsecond has.
func perMicrosecond(mode string, precision int) string {
	switch {
	case mode == "nanoseconds":
		return "1000"
	case mode == "connect", mode != "microseconds" && precision <= 3:
		return "0.001"
	default:
		return "1"
	}
}

func (r *round) timeKind(precision int) kind {
	mode := r.config["time.precision.mode"]
	k := kind{name: fmt.Sprintf("time(%d)", precision), uses: anywhere,
		draw: r.withEdges(func() string { return literal(r.clock()) }, "00:00", "24:00", "23:59:59.999999")}
	switch mode {
	case "isostring":
		k.holds = "t LIKE '%Z' AND rtrim(t, 'Z')::time = v"
	case "structured":
		k.holds = "struct_clock(j) = micros(v)"
	case "adaptive_time_microseconds":
		k.holds = "t::numeric = micros(v)"
	default:
		k.holds = "t::numeric = floor(micros(v) * " + perMicrosecond(mode, precision) + ")"
	}
	return k
}

const lowestInt64, highestInt64 = "'-9223372036854775808'", "'9223372036854775807'"

func (r *round) timestampKind(precision int) kind {
	mode := r.config["time.precision.mode"]
	k := kind{name: fmt.Sprintf("timestamp(%d)", precision), draw: r.timestamp(), uses: anywhere}
	switch unit := perMicrosecond(mode, precision); {
	case mode == "isostring":
		k.holds = `CASE WHEN isfinite(v) THEN iso_moment(t)::timestamp = v
			ELSE unless_infinite(v, false, t, '-292275055-05-16T23:00:00Z', '+292278994-08-16T23:00:00Z') END`
	case mode == "structured":
		k.holds = "struct_moment(j)::timestamp = v"
	case unit == "0.001":
		k.holds = "unless_infinite(v, t::numeric = floor(micros(v) * 0.001), t, '-9223372036832400000', '9223372036825200000')"
	default:
		k.holds = fmt.Sprintf("unless_infinite(v, t::numeric = micros(v) * %s, t, %s, %s)", unit, lowestInt64, highestInt64)
		k.unfit = fmt.Sprintf("isfinite(v) AND abs(micros(v) * %s) >= %s", unit, highestInt64)
	}
	return k
}

func (r *round) intervalKind() kind {
	edges := []string{"0", "1.000001 sec", "-0.000001 sec", "-1 mon +30 days +10:30", "9223372036854775806 microseconds", "2147483647 months"}
	if r.db.Server.Version >= 17 {
		edges = append(edges, "infinity", "-infinity")
	}
	k := kind{name: "interval", draw: r.withEdges(r.interval, edges...), uses: inKey}
	switch {
	case r.config["time.precision.mode"] == "structured":
		k.holds = `(j ->> 'years')::int8 * 12 + (j ->> 'months')::int = months(v) AND (j ->> 'days')::int = days(v) AND micros(v) =
			struct_clock(json_build_object('hour', j -> 'hours', 'minute', j -> 'minutes', 'second', j -> 'seconds', 'nanos', j -> 'nanos'))`
		k.unfit = "NOT isfinite(v) OR div(micros(v), 3600e6) NOT BETWEEN -2147483648 AND 2147483647"
	case r.config["interval.handling.mode"] == "string":
		k.holds = "interval_send(t::interval) = interval_send(v)"
	default:
		k.holds = fmt.Sprintf("unless_infinite(v, t::numeric = duration(v), t, %s, %s)", lowestInt64, highestInt64)
		k.unfit = "isfinite(v) AND abs(duration(v)) >= " + highestInt64
	}
	return k
}

func (r *round) texts() []kind {
	const verbatim = `json_typeof(j) = 'string' AND t = concat(v) COLLATE "C"`
	short := func() string { return literal(r.words(12)) }
	between := func(function string, bound func() string) func() string {
		return func() string {
			return fmt.Sprintf("%s(%s, NULL, '%s')", function, bound(), sample.Pick(r.generator, "[)", "()"))
		}
	}
	return []kind{
		{"text", r.text, verbatim, "", inArray},
		{"varchar(40)", short, verbatim, "", anywhere},
		{"char(40)", short, verbatim, "", anywhere},
		{`"char"`, oneOf("a", "", `"`, `\351`), verbatim, "", anywhere},
		{"name", short, verbatim, "", inKey},
		{"citext", short, verbatim, "", anywhere},
		{"json", func() string { return "json_build_array(" + r.text() + "::text, 1.50)" }, verbatim, "", inArray},
		{"jsonb", func() string { return "jsonb_build_object(" + short() + ", 1e30)" }, verbatim, "", anywhere},
		{"xml", oneOf("", `<a b="&lt;">c</a>`, "text"), verbatim, "", 0},
		{"uuid", func() string { return literal(r.Hex(16)) }, verbatim, "", anywhere},
		{"inet", oneOf("::ffff:1.2.3.4", "10.0.0.1/8", "255.255.255.255"), verbatim, "", anywhere},
		{"cidr", oneOf("::/0", "10/8"), verbatim, "", anywhere},
		{"macaddr", func() string { return literal(r.Hex(6)) }, verbatim, "", anywhere},
		{"macaddr8", func() string { return literal(r.Hex(8)) }, verbatim, "", anywhere},
		{"ltree", oneOf("", "a.b_c.D"), verbatim, "", anywhere},
		{"isbn", oneOf("978-0-393-04002-9"), verbatim, "", 0},
		{"tsvector", func() string { return "array_to_tsvector(ARRAY['w' || " + short() + "])" }, verbatim, "", 0},
		{"mood", oneOf("", "NULL", "it's", `a,"b"`), verbatim, "", inKey},
		{"int4range", oneOf("empty", "(,)", "[-2147483648,2147483647)"), verbatim, "", anywhere},
		{"int8range", between("int8range", r.integer(63)), verbatim, "", anywhere},
		{"numrange", between("numrange", func() string { return r.decimal(30, 30) }), verbatim, "", anywhere},
		{"daterange", between("daterange", func() string { return r.day(1e9) }), verbatim, "", anywhere},
		{"tsrange", between("tsrange", r.timestamp()), verbatim, "", anywhere},
		{"tstzrange", between("tstzrange", r.timestamp()), verbatim, "", anywhere},
		{"hstore", r.hstore, "(SELECT coalesce(hstore(array_agg(key), array_agg(value)), '') FROM json_each_text(t::json)) = v", "", anywhere},
	}
}

func (r *round) binaries() []kind {
	raw := "decode(t, 'base64')"
	switch r.config["binary.handling.mode"] {
	case "hex":
		raw = "decode(t, 'hex')"
	case "base64-url-safe":
		raw = "decode(translate(t, '-_+/', '+/??'), 'base64')"
	}
	const sameBits = "bits_of(decode(t, 'base64')) = ltrim(v::text, '0')"
	length := 2 + r.IntN(70)
	return []kind{
		{"bytea", func() string { return literal(`\x` + r.Hex(r.IntN(40))) }, raw + " = v", "", anywhere},
		{"bit(1)", oneOf("0", "1"), "t::bool = (v = '1')", "", anywhere},
		{fmt.Sprintf("bit(%d)", length), func() string { return literal(r.Chars("01", length)) }, sameBits, "", anywhere},
		{"varbit", func() string { return literal(r.Chars("01", r.IntN(100))) }, sameBits, "", inKey},
		// The text of an unknown type shows every session setting.
		{"mixture", func() string {
			return fmt.Sprintf("ROW(%s, %s, %s, %s, '\\x%s')", literal(r.words(9)), r.timestamp()(), r.interval(), literal(r.float64()), r.Hex(3))
		}, raw + " = convert_to(concat(v), 'UTF8')", "", 0},
	}
}

func (r *round) shapes() []kind {
	points := func(open string, least, most int, closing string) func() string {
		return func() string { return literal(open + r.points(least+r.IntN(most-least+1)) + closing) }
	}
	kinds := []kind{
		{"point", points("", 1, 1, ""), "doubles_of(j, 'x', 'y') = point_send(v) AND coordinates_of(j, 6) = point_send(v)", "", 0},
		{"line", func() string { return literal("{" + r.coordinate() + ",1," + r.coordinate() + "}") }, "doubles_of(j, 'a', 'b', 'c') = line_send(v)", "", inArray},
		{"circle", points("<", 1, 1, ",0.1>"), "doubles_of(j -> 'center', 'x', 'y') || doubles_of(j, 'radius') = circle_send(v)", "", inArray},
		{"lseg", points("[", 2, 2, "]"), "coordinates_of(j, 10) = lseg_send(v)", "", inArray},
		{"box", points("", 2, 2, ""), "substr(coordinates_of(j, 14), 1, 16) || substr(coordinates_of(j, 14), 33, 16) = box_send(v)", "", inArray},
		{"path", func() string { return sample.Pick(r.generator, points("[", 1, 5, "]"), points("(", 2, 5, ")"))() },
			"coordinates_of(j, 10) = substr(path_send(v), 6) AND (j #>> '{extensions,closed}')::bool = isclosed(v)", "", inArray},
		{"polygon", points("(", 2, 5, ")"), "coordinates_of(j, 14) = substr(poly_send(v), 5) || substr(poly_send(v), 5, 16)", "", inArray},
	}
	if slices.Contains(r.extensions, "postgis") {
		const sameEWKB = "decode(j ->> 'wkb', 'base64') = ST_AsEWKB(v::geometry) AND coalesce((j ->> 'srid')::int, 0) = ST_SRID(v)"
		draw := r.withEdges(func() string { return fmt.Sprintf("ST_Point(%v, %v)", r.Float64()*180, -r.Float64()*90) },
			"POLYGON EMPTY", "SRID=4269;LINESTRING Z (1 2 3,4 5 6)")
		kinds = append(kinds, kind{"geometry", draw, sameEWKB, "", inArray}, kind{"geography", draw, sameEWKB, "", inArray})
	}
	return kinds
}

func (r *round) vectors() []kind {
	if !slices.Contains(r.extensions, "vector") {
		return nil
	}
	const sameFloats = "ARRAY(SELECT json_array_elements_text(j)::float4) = v::float4[]"
	dense := func(number func() string) func() string {
		return func() string { return literal("[" + sample.Join(1+r.IntN(9), ",", number) + "]") }
	}
	sparse := func() string {
		n := 3 + r.IntN(40000)
		return literal(fmt.Sprintf("{1:%s,%d:%s,%d:1}/%d", r.coordinate(), 2+r.IntN(n-2), r.coordinate(), n, n))
	}
	return []kind{
		{"vector", dense(r.coordinate), sameFloats, "", 0},
		{"halfvec", dense(func() string { return fmt.Sprint(r.NormFloat64()) }), sameFloats, "", 0},
		{"sparsevec", sparse, `(SELECT format('{%s}/%s', string_agg((e ->> 0) || ':' || (e ->> 1), ','), j ->> 'dimensions')
			FROM json_array_elements(j -> 'vector') e)::sparsevec = v`, "split_part(v::text, '/', 2)::int > 32767", 0},
	}
}
