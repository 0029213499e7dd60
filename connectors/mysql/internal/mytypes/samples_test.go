package mytypes

import (
	"fmt"
	"strings"
)

// A sample is a column, and pairs of an SQL value and what a record has for it.
// The writing session is at +08:00.
type sample struct {
	definition, settings string
	pairs                []string
}

func of(definition string, pairs ...string) sample {
	return sample{definition: definition, pairs: pairs}
}

func (s sample) under(settings string) sample {
	s.settings = settings
	return s
}

const (
	unfit      = "does not fit"
	iso        = "time.precision.mode=isostring enable.time.adjuster=false"
	structured = "time.precision.mode=structured"
	asString   = "decimal.handling.mode=string"
	converter  = "converters=b b.type=io.debezium.connector.binlog.converters.TinyIntOneToBooleanConverter"
)

func labels(n int) string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprintf("'l%d'", i+1)
	}
	return strings.Join(list, ",")
}

var everyday = []sample{
	of("TINYINT", "-128", "-128", "127", "127"),
	of("TINYINT UNSIGNED", "255", "255"),
	of("SMALLINT", "-32768", "-32768"),
	of("SMALLINT(8) ZEROFILL", "65535", "65535", "0", "0"),
	of("MEDIUMINT", "-8388608", "-8388608", "8388607", "8388607"),
	of("MEDIUMINT UNSIGNED", "16777215", "16777215"),
	of("INT", "-2147483648", "-2147483648"),
	of("INTEGER UNSIGNED", "4294967295", "4294967295"),
	of("BIGINT", "-9223372036854775808", "-9223372036854775808", "9223372036854775807", "9223372036854775807"),
	of("BIGINT UNSIGNED", "18446744073709551615", "00ffffffffffffffff", "0", "00", "127", "7f", "128", "0080").under("bigint.unsigned.handling.mode=precise"),
	of("BOOL", "0", "false", "1", "true", "-3", "true"),
	of("TINYINT(1)", "2", "2"),
	of("TINYINT(1)", "2", "true", "0", "false").under(converter),
	of("TINYINT(2)", "2", "2").under(converter),
	of("TINYINT UNSIGNED", "200", "true").under(converter + " b.length.checker=false"),
	of("TINYINT(1)", "2", "2").under(converter + " b.selector=d.other.*"),
	of("TINYINT(1)", "2", "true").under(converter + " b.selector=d.other.*,d.t.*.c"),
	of("BIT", "1", "true", "0", "false"),
	of("BIT(9)", "258", "0201", "0", "0000"),
	of("BIT(64)", "0xff00000000000001", "01000000000000ff"),
	of("DECIMAL", "9999999999", "02540be3ff", "0", "00"),
	of("DECIMAL(8,2)", "-1.28", "80", "0.01", "01"),
	of("DECIMAL(8,2) ZEROFILL", "1.5", "1.50", "0", "0.00").under(asString),
	of("DECIMAL(9,9)", "-0.000000001", "-0.000000001", "-0.0000000001", "0.000000000").under(asString),
	of("DECIMAL(65,30)", "-1000000000.000000001", "-1000000000.000000001"+strings.Repeat("0", 21)).under(asString),
	of("DECIMAL(20,4)", "-12.5", "-12.5").under("decimal.handling.mode=double"),
	of("FLOAT", "16777215", "1.6777215e+07", "1.1", "1.100000023841858", "1e-45", "1.401298464324817e-45", "-3.4028234e38", "-3.4028234663852886e+38"),
	of("FLOAT(7,2) ZEROFILL", "1.1", "1.100000023841858"),
	of("DOUBLE", "1.7976931348623157e308", "1.7976931348623157e+308", "-5e-324", "-5e-324", "0.1e0 + 0.2e0", "0.30000000000000004"),
	of("REAL", "0.1", "0.1"),
	of("YEAR", "0", "0", "1901", "1901", "2155", "2155", "69", "2069"),
	of("DATE", "'1000-01-01'", "-354285", "'9999-12-31'", "2932896", "'0000-00-00'", "null", "'2024-05-00'", "null", "'0000-05-05'", "null", "'0070-01-02'", "1"),
	of("DATE NOT NULL", "'0000-00-00'", "0"),
	of("DATE NOT NULL DEFAULT '1970-01-03'", "'2024-00-01'", "2"),
	of("DATE", "'0070-01-02'", "0070-01-02Z", "'2024-02-29'", "2024-02-29Z", "'2023-02-29'", unfit, "'2024-04-31'", unfit).under(iso),
	of("DATE", "'2023-02-29'", "null").under("event.converting.failure.handling.mode=warn"),
	of("DATE NOT NULL", "'2023-02-29'", unfit).under("event.converting.failure.handling.mode=skip"),
	of("DATE", "'2023-02-31'", "(2023 2 31 null)", "0", "(0 0 0 null)").under(structured),
	of("DATETIME", "'1969-12-31 23:59:59'", "-1000", "0", "null", "'2024-05-00 01:02:03'", "null"),
	of("DATETIME(1) NOT NULL", "'1970-01-01 00:00:00.9'", "900", "0", "0"),
	of("DATETIME(4)", "'9999-12-31 23:59:59.9999'", "253402300799999900"),
	of("DATETIME(6)", "'9999-12-31 23:59:59.999999'", unfit, "'1970-01-01 00:00:00.000001'", "1000").under("time.precision.mode=nanoseconds"),
	of("DATETIME(5)", "'2024-00-31 23:59:58.12345'", "(2024 0 31 23 59 58 123450000 null 5)").under(structured),
	of("TIMESTAMP NULL", "'1970-01-01 08:00:01'", "1970-01-01T00:00:01Z", "0", "null"),
	of("TIMESTAMP(3) NOT NULL", "'2038-01-19 11:14:07.9'", "2038-01-19T03:14:07.900Z", "0", "1970-01-01T00:00:00Z"),
	of("TIMESTAMP(6) NULL", "'2024-03-01 07:00:00.000001'", "(2024 2 29 23 0 0 1000 0 Z null 6)").under(structured),
	of("TIME", "'-838:59:59'", "-3020399000000", "'838:59:59'", "3020399000000"),
	of("TIME(1)", "'-00:00:00.1'", "-100000", "'-00:00:01.9'", "-1900000"),
	of("TIME(4)", "'-00:00:00.0001'", "-100", "'-100:00:00.5'", "-360000500000"),
	of("TIME(6)", "'-01:02:03.000004'", "(0 0 0 -1 -2 -3 -4000 6)").under(structured),
	of("TIME(3)", "'24:00:00'", "86400000", "'24:00:00.001'", unfit, "'-00:00:01'", unfit).under("time.precision.mode=connect"),
	of("CHAR(5)", "' é  '", " é", "''", ""),
	of("CHAR(255)", "REPEAT('😀', 255)", strings.Repeat("😀", 255)),
	of("NCHAR(3)", "'日 '", "日"),
	of("CHAR(4) CHARSET utf32", "'😀 '", "😀"),
	of("CHAR(4) CHARSET ucs2", "'\u2020 '", "\u2020"),
	of("VARCHAR(300) COLLATE latin1_bin", "'€é '", "€é ", "_latin1 X'81'", "\u0081"),
	of("VARCHAR(5) CHARSET gbk", "'a中'", "a中"),
	of("TEXT CHARSET utf16le", "'a😀'", "a😀"),
	of("TINYTEXT CHARSET swe7", "'ä'", "ä"),
	of("BINARY(4)", "X'0100'", "01000000", "'a '", "61200000", "''", "00000000"),
	of("CHAR(2) CHARSET binary", "X'ff'", "ff00").under("binary.handling.mode=hex"),
	of("VARBINARY(300)", "X'ff00'", "_wA=").under("binary.handling.mode=base64-url-safe"),
	of("LONGBLOB", "X'00'", "00", "''", ""),
	of(`ENUM('a,b','it''s','','back\\slash','é ')`, "'a,b'", "a,b", "2", "it's", "3", "", "4", `back\slash`, "5", "é", "'other'", ""),
	of("ENUM("+labels(256)+")", "256", "l256"),
	of("SET('c','a','b')", "'b,c'", "c,b", "''", ""),
	of("SET("+labels(64)+")", "'l64,l1'", "l1,l64"),
	of("SET("+labels(33)+")", "'l33'", "l33"),
	of("POINT", "POINT(1, -2)", "(1 -2 0101000000000000000000f03f00000000000000c0 null)"),
	of("GEOMETRY", "ST_GeomFromText('POINT(0 0)', 3857)", "(010100000000000000000000000000000000000000 3857 null)"),
}

var rare = []sample{
	of("BIGINT UNSIGNED", "18446744073709551615", "-1", "9223372036854775807", "9223372036854775807"),
	of("SET('','a','b')", "7", "a,b", "1", ""),
}

var mysqlOnly = []sample{
	of("FLOAT", "-0e0", "-0"),
	of("JSON",
		`'{"bb":1.0,"c":9007199254740993}'`, `{"c":9007199254740993,"bb":1.0}`,
		`'[-1,65535,-70000,4294967295,18446744073709551615,0.0001,-0.0,1e14,1e15,-1.5e300,1e-15,5e-324,true,null,{},[]]'`,
		`[-1,65535,-70000,4294967295,18446744073709551615,0.0001,-0.0,100000000000000.0,1e15,-1.5e300,0.000000000000001,5e-324,true,null,{},[]]`,
		`JSON_QUOTE('<"\\\n\Zé/')`, `"<\"\\\n\u001Aé/"`,
		`JSON_ARRAY(1.50, -0.5, DATE '2024-02-29', TIMESTAMP '2024-02-29 01:02:03.4', TIME '-10:00:00.5', X'ff')`,
		`[1.50,-0.5,"2024-02-29","2024-02-29 01:02:03.400000","-10:00:00.500000","base64:type15:/w=="]`,
		`JSON_ARRAY(CAST(REPEAT('a', 57) AS BINARY), CAST(REPEAT('a', 60) AS BINARY))`,
		`["base64:type15:`+strings.Repeat("YWFh", 19)+`","base64:type15:`+strings.Repeat("YWFh", 19)+`\nYWFh"]`,
		`JSON_OBJECT('a', REPEAT('x', 70000), 'b', -70000)`, `{"a":"`+strings.Repeat("x", 70000)+`","b":-70000}`),
	of("JSON NOT NULL", "DEFAULT", "null"),
}

var vectors = []sample{of("VECTOR(3)", "STRING_TO_VECTOR('[1.5,-2]')", "(1.5 -2)")}

var mariaDBOnly = []sample{
	of("JSON", `'{"a":  1}'`, `{"a":  1}`),
	of("YEAR(2)", "1970", "1970", "2069", "2069"),
	of("UUID", "'123e4567-e89b-12d3-a456-426655440000'", "123e4567-e89b-12d3-a456-426655440000",
		"'123e4567-e89b-72d3-a456-426655440001'", "123e4567-e89b-72d3-a456-426655440001", "'00000000000000000000000000000000'", "00000000-0000-0000-0000-000000000000"),
	of("INET4", "'10.0.0.0'", "10.0.0.0", "'255.255.255.32'", "255.255.255.32"),
	of("INET6", "'::'", "::", "'::1'", "::1", "'1:0:2:3:4:5:6:7'", "1::2:3:4:5:6:7", "'::ffff:102:304'", "::ffff:1.2.3.4", "'::102:304'", "::1.2.3.4",
		"'1:0:0:2:0:0:3:0'", "1::2:0:0:3:0", "'fe80::'", "fe80::"),
	of("VARCHAR(1000) COMPRESSED CHARSET latin1", "''", "", "'é'", "é", "REPEAT('é', 1000)", strings.Repeat("é", 1000)),
	of("VARBINARY(255) COMPRESSED", "REPEAT('a', 255)", strings.Repeat("61", 255)),
	of("LONGTEXT COMPRESSED", "REPEAT('ab', 100000)", strings.Repeat("ab", 100000)),
}

// Each is a column whose schema's default must be the value of a row that leaves it out.
var defaults = []string{
	"INT DEFAULT -5", "INT DEFAULT ' 7'", "INT DEFAULT 2.5", "INT DEFAULT -0.4", "INT DEFAULT 1e3", "INT DEFAULT 0x10", "INT DEFAULT TRUE", "BOOL DEFAULT 2",
	"BIGINT DEFAULT 9007199254740993", "BIGINT UNSIGNED DEFAULT 18446744073709551615", "DECIMAL(6,2) DEFAULT -1.005", "DECIMAL(6,2) DEFAULT '.5'",
	"FLOAT DEFAULT 1.1", "DOUBLE DEFAULT -1e-300", "BIT DEFAULT 1", "BIT(10) DEFAULT b'1000000001'", "BIT(10) DEFAULT 5", "BIT(16) DEFAULT 'ab'",
	"YEAR DEFAULT 0", "YEAR DEFAULT '0'", "YEAR DEFAULT '0000'", "YEAR DEFAULT 70", "YEAR DEFAULT '2155'",
	"DATE DEFAULT '2024-2-9'", "DATE DEFAULT 20240209", "DATE DEFAULT '69/1/2'", "DATE DEFAULT '2024-02-09 00:00:00'", "DATE NOT NULL DEFAULT 0", "DATE DEFAULT '2024-05-00'",
	"DATETIME(3) DEFAULT '2024-02-09T1:2:3.45'", "DATETIME DEFAULT 20240209010203", "DATETIME DEFAULT '2024-02-09'", "DATETIME NOT NULL DEFAULT '0000-00-00 00:00:00'",
	"TIME DEFAULT '-100:02'", "TIME(2) DEFAULT -10203.5", "TIME DEFAULT '2 03:04:05'", "TIME DEFAULT 0",
	`VARCHAR(9) DEFAULT 'it''s\n'`, "CHAR(4) DEFAULT 'a '", "VARCHAR(4) DEFAULT 1.5", "VARCHAR(4) DEFAULT 0x6162", "VARCHAR(4) CHARSET latin1 DEFAULT 0xe9",
	"BINARY(3) DEFAULT 'a'", "VARBINARY(3) DEFAULT X'00ff'", "VARBINARY(3) DEFAULT b'000000001'",
	"ENUM('a','b') DEFAULT 'B'", "SET('a','b','c') DEFAULT 'c,A'", "SET('a') DEFAULT ''",
}
