package mysqltypes

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/sample"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

func (r *round) kinds() []kind {
	all := slices.Concat(r.integers(), r.fractions(), r.times(), r.texts(), r.binaries(), r.shapes())
	if r.db.Server.IsMariaDB() {
		return append(all, r.mariaDBOnly()...)
	}
	for range 3 {
		all = append(all, kind{definition: "JSON", want: "CAST(@v AS CHAR)", normal: asJSON, draw: func() string { return "JSON_ARRAY(" + r.document(3) + ")" }})
	}
	if localmysql.DefaultVersion() == localmysql.MySQL9 {
		all = append(all, r.vector())
	}
	return all
}

// The writing session is not strict, so a number beyond a type's range becomes its limit.
func (r *round) integers() (kinds []kind) {
	for i, name := range []string{"TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT"} {
		bits := []int{8, 16, 24, 32, 64}[i]
		unsigned := kind{definition: name + sample.Pick(r, " UNSIGNED", "(12) ZEROFILL"), want: "CAST(@v AS SIGNED)", draw: func() string {
			return sample.Pick(r, "1e30", fmt.Sprint(r.Uint64()>>(64-bits)), fmt.Sprint(r.Uint64()>>(64-bits+r.IntN(bits))))
		}}
		if bits == 64 && r.config["bigint.unsigned.handling.mode"] == "precise" {
			unsigned.want, unsigned.decode = "@v + 0", fromTwosComplement
		}
		kinds = append(kinds, unsigned, kind{definition: name, want: "@v", draw: func() string {
			return sample.Pick(r, sample.Pick(r, "1e30", "-1e30"), fmt.Sprint(r.Signed(bits)), fmt.Sprint(r.Signed(bits)))
		}})
	}
	for _, bits := range []int{2 + r.IntN(62), 2 + r.IntN(62), 64} {
		kinds = append(kinds, kind{definition: fmt.Sprintf("BIT(%d)", bits), draw: func() string { return fmt.Sprint(r.Uint64() >> (64 - bits + r.IntN(bits))) },
			want: toBase64(fmt.Sprintf("REVERSE(UNHEX(LPAD(HEX(@v + 0), %d, '0')))", (bits+7)/8*2))})
	}
	return append(kinds,
		kind{definition: "BIT", want: "IF(@v, 'true', 'false')", draw: func() string { return fmt.Sprint(r.IntN(2)) }},
		kind{definition: "YEAR", want: "@v + 0", draw: func() string { return fmt.Sprint(1890 + r.IntN(266)) }})
}

func (r *round) fractions() (kinds []kind) {
	for _, precision := range []int{1 + r.IntN(9), 1 + r.IntN(18), 1 + r.IntN(65), 1 + r.IntN(65), 65} {
		scale := r.IntN(min(precision, 30) + 1)
		k := kind{definition: fmt.Sprintf("DECIMAL(%d,%d)%s", precision, scale, sample.Pick(r, "", "", " ZEROFILL")),
			want: fmt.Sprintf("CONCAT(CAST(@v AS DECIMAL(%d,%d)))", precision, scale),
			draw: func() string { return "'" + r.Decimal(precision-scale, scale) + "'" }}
		switch r.config["decimal.handling.mode"] {
		case "precise":
			k.decode, k.normal = fromTwosComplement, asUnscaled
		case "double":
			k.normal = asFloat(64)
		}
		kinds = append(kinds, k)
	}
	rounded := func() string { return "'" + r.Decimal(8, 6) + "'" }
	const inFull = "CAST(@v AS DOUBLE)"
	return append(kinds,
		kind{definition: "FLOAT", want: inFull, normal: asFloat(32), draw: r.float},
		kind{definition: "DOUBLE", want: inFull, normal: asFloat(64), draw: r.double},
		kind{definition: "FLOAT(12,4)", want: inFull, normal: asFloat(64), draw: rounded},
		kind{definition: "DOUBLE(20,3) ZEROFILL", want: inFull, normal: asFloat(64), draw: rounded})
}

// Clearing a bit of the exponent leaves out NaN and the infinities.
func (r *round) float() string {
	return strconv.FormatFloat(float64(math.Float32frombits(r.Uint32()&^(1<<(23+r.IntN(8))))), 'e', -1, 64)
}

func (r *round) double() string {
	return strconv.FormatFloat(math.Float64frombits(r.Uint64()&^(1<<(52+r.IntN(11)))), 'e', -1, 64)
}

// words draws a text that is hard to quote, from many scripts.
func (r *round) words(most int) string {
	return fmt.Sprintf("_utf8mb4 X'%x'", r.Chars("ab01   \t\n\x00\x1f\x7f\"'\\,~[{éßłŐığĀЖёєΩשعกԱა€‰日本中한ｱ丂😀𠀀", r.IntN(most+1)))
}

func (r *round) texts() (kinds []kind) {
	for _, charset := range append(r.charsets, "") {
		size := sample.Pick(r, 1, 20, 100, 255)
		for _, name := range []string{fmt.Sprintf("CHAR(%d)", size), fmt.Sprintf("VARCHAR(%d)", size), sample.Pick(r, "TINY", "", "MEDIUM", "LONG") + "TEXT"} {
			if charset != "" {
				name += " CHARSET " + charset
			}
			kinds = append(kinds, kind{definition: name, want: "CONVERT(@v USING utf8mb4)", draw: func() string { return r.words(size) }})
		}
	}
	for _, count := range []int{1 + r.IntN(64), 64} {
		kinds = append(kinds,
			kind{definition: "SET" + r.labels(count), want: "@v", draw: func() string { return fmt.Sprint(r.Uint64() >> (64 - count)) }},
			kind{definition: "ENUM" + r.labels(5*count), want: "@v", draw: func() string { return fmt.Sprint(r.IntN(5*count + 1)) }})
	}
	return kinds
}

func (r *round) labels(count int) string {
	n := 0
	return "(" + sample.Join(count, ",", func() string {
		n++
		return fmt.Sprintf("'%s%d'", sample.Pick(r, "a", "''", `\\`, `\n`, " ", "é", "日", `"`, ")"), n)
	}) + ") CHARSET " + sample.Pick(r, "utf8mb4", "gbk")
}

func toBase64(bytes string) string { return `REPLACE(TO_BASE64(` + bytes + `), '\n', '')` }

func (r *round) binary(definition string, size int) kind {
	k := kind{definition: definition, want: toBase64("@v"), draw: func() string {
		return "X'" + sample.Pick(r, r.Hex(r.IntN(size+1)), r.Chars("02", 2*r.IntN(size+1))) + "'"
	}}
	switch r.config["binary.handling.mode"] {
	case "hex":
		k.want = "LOWER(HEX(@v))"
	case "base64-url-safe":
		k.want = "REPLACE(REPLACE(" + k.want + ", '+', '-'), '/', '_')"
	}
	return k
}

func (r *round) binaries() []kind {
	return []kind{r.binary("BINARY(3)", 3), r.binary("BINARY(255)", 255), r.binary("VARBINARY(255)", 255), r.binary("VARBINARY(256)", 256),
		r.binary("TINYBLOB", 255), r.binary(sample.Pick(r, "", "MEDIUM", "LONG")+"BLOB", 1000)}
}

func (r *round) shapes() []kind {
	const srid = "'srid', NULLIF(ST_SRID(@v), 0), 'wkb', "
	point := func() string { return fmt.Sprintf("POINT(%s, %s)", r.double(), r.double()) }
	return []kind{
		{definition: "POINT", normal: asJSON, want: "JSON_OBJECT('x', ST_X(@v), 'y', ST_Y(@v), " + srid + toBase64("ST_AsWKB(@v)") + ")",
			draw: func() string { return fmt.Sprintf("POINT(%d.5, %d.25)", r.Signed(32), r.Signed(32)) }},
		{definition: "GEOMETRY", normal: asJSON, want: "JSON_OBJECT('extensions', NULL, " + srid + toBase64("ST_AsWKB(@v)") + ")", draw: func() string {
			shape := sample.Pick(r, "LINESTRING(", "MULTIPOINT(", "GEOMETRYCOLLECTION(") + sample.Join(2+r.IntN(4), ",", point) + ")"
			return fmt.Sprintf("ST_GeomFromWKB(ST_AsWKB(%s), %d)", shape, sample.Pick(r, 0, 3857))
		}},
	}
}

func (r *round) document(depth int) string {
	child := func() string { return r.document(depth - 1) }
	switch n := r.IntN(5); {
	case depth > 0 && n < 2:
		return "JSON_ARRAY(" + sample.Join(r.IntN(5), ",", child) + ")"
	case depth > 0 && n < 4:
		return "JSON_OBJECT(" + sample.Join(r.IntN(5), ",", func() string { return r.words(4) + "," + child() }) + ")"
	case r.IntN(500) == 0:
		return "REPEAT('large', 14000)"
	}
	return sample.Pick(r, "NULL", "TRUE", "FALSE", r.words(200), r.double(), fmt.Sprint(r.Signed(64)), fmt.Sprint(r.Uint64()>>r.IntN(64)), r.Decimal(14, 20)+"0",
		fmt.Sprintf("CAST('%s %s' AS DATETIME(6))", r.date(), r.clock(24)), fmt.Sprintf("CAST('-%s' AS TIME(6))", r.clock(838)),
		fmt.Sprintf("CAST('%s' AS DATE)", r.date()), "X'"+r.Hex(r.IntN(120))+"'")
}

func (r *round) vector() kind {
	return kind{definition: "VECTOR(8)", want: "LOWER(HEX(@v))",
		draw: func() string {
			return "STRING_TO_VECTOR('[" + sample.Join(1+r.IntN(8), ",", func() string { return fmt.Sprint(r.NormFloat64()) }) + "]')"
		},
		decode: func(text string) (raw string) {
			for item := range strings.SplitSeq(strings.Trim(text, "[]"), ",") {
				f, _ := strconv.ParseFloat(item, 32)
				n := math.Float32bits(float32(f))
				raw += fmt.Sprintf("%x", []byte{byte(n), byte(n >> 8), byte(n >> 16), byte(n >> 24)})
			}
			return raw
		}}
}

func (r *round) mariaDBOnly() []kind {
	groups := func(n int) func() string {
		return func() string {
			return "X'" + sample.Join(n, "", func() string { return sample.Pick(r, "0000", "0000", "0000", "ffff", r.Hex(2)) }) + "'"
		}
	}
	repeated := func() string { return fmt.Sprintf("REPEAT(%s, %d)", r.words(9), r.IntN(100)) }
	const text = "CONVERT(@v USING utf8mb4)"
	return []kind{
		{definition: "UUID", want: "CONCAT(@v)", draw: groups(8)},
		{definition: "INET6", want: "CONCAT(@v)", draw: groups(8)},
		{definition: "INET4", want: "CONCAT(@v)", draw: groups(2)},
		{definition: "VARCHAR(900) COMPRESSED CHARSET utf16", want: text, draw: repeated},
		{definition: "TEXT COMPRESSED", want: text, draw: repeated},
		r.binary("BLOB COMPRESSED", 1000),
		{definition: "JSON", want: text, draw: func() string { return "JSON_ARRAY(" + r.words(20) + ")" }},
	}
}
