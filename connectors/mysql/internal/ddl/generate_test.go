package ddl_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

// grammar gives the alternatives of each <rule>, between bars. One that starts with "my:" or "ma:" is for MySQL or
// MariaDB alone. The server refuses much of what it yields. <old> and <oldindex> name what the table has.
var grammar = map[string]string{
	"statement": `<alter>|<alter>|<alter>|<alter>|<alter>|<alter>|<alter>|<alter>|<alter>|<alter>|<alter>|<alter>|
		<rare>|<rare>|/* a; 'comment */ <alter> -- and "another|ma:SET STATEMENT max_statement_time=60, foreign_key_checks=0 FOR <alter>`,
	"rare": `DROP TABLE <this>|DROP TABLE IF EXISTS <table>, <table> CASCADE|TRUNCATE <this>|RENAME TABLE <this> TO <table>|
		RENAME TABLE <this> TO e.swap, <table> TO <this>, e.swap TO <table>|CREATE TABLE <table> LIKE <this>|CREATE TABLE IF NOT EXISTS <table> (LIKE <this>)|
		CREATE TABLE <table> (<column>) SELECT * FROM <this>|CREATE <unique> INDEX <index> ON <this> (<parts>)|CREATE UNIQUE INDEX <index> USING HASH ON <this> (<parts>)|
		DROP INDEX <oldindex> ON <this>|ALTER DATABASE <database> <charsetoption>|ALTER SCHEMA <charsetoption>|<setting>|<setting>|<setting>|
		ma:CREATE OR REPLACE UNIQUE INDEX <index> ON <this> (<parts>)|ma:CREATE UNIQUE INDEX IF NOT EXISTS <index> ON <this> (<parts>)|
		ma:DROP INDEX IF EXISTS <index> ON <this>|ma:RENAME TABLE IF EXISTS <table> NOWAIT TO <table>`,
	"notddl": `UPDATE (<table> x JOIN <table>) SET x.<name> = <string>, <name> = 1|DELETE <table>.*, x FROM <table>, (SELECT 1) x|XA COMMIT x'41', 0b1, 1|
		ROLLBACK TO <name>|SET sql_mode = <string>, @<name> := 0x1|WITH x AS (SELECT 1) INSERT <table>|USE <name>; CREATE DEFINER = a@b VIEW <table>`,
	"setting": `SET sql_mode='<mode>'|SET sql_mode='<mode>'|SET explicit_defaults_for_timestamp=<bit>|
		ma:SET system_versioning_alter_history=KEEP|SET foreign_key_checks=<bit>`,
	"mode":     `||STRICT_ALL_TABLES|ANSI|ANSI_QUOTES|NO_BACKSLASH_ESCAPES|REAL_AS_FLOAT|ma:ORACLE|ma:MAXDB`,
	"bit":      `0|1`,
	"unique":   `|UNIQUE|UNIQUE|FULLTEXT`,
	"database": "d|e|`e`",
	"table":    "t|u|T|d.t|e.t|`e`.`u`|e . 1t|my:`t``x`|\"u\"",
	"name":     "a|b|c|A|`B`|d|e|f|g|h|i|j|k|1x|`a b`|`x``y`|é|comment|date|text|after|period|\"c\"|`key`|`first`",
	"index":    "a|b|a_2|k1|k2|`K1`",

	"create": `CREATE TABLE <table> (<columns>) <tableoptions>|CREATE TABLE <table> (<columns>, <key>) <tableoptions> <partitions>|
		my:CREATE TABLE <table> (my_row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY, <columns>)|
		CREATE TABLE IF NOT EXISTS <table> (<key>, <columns>)|ma:CREATE OR REPLACE TABLE <table> (<columns>) <tableoptions>|
		CREATE TABLE <table> (a INT NOT NULL, b VARCHAR(900), c TEXT, <column>, <key>, <key>) <tableoptions> <partitions>|
		ma:CREATE TABLE <table> (<columns>, s TIMESTAMP(6) AS ROW START <invisible>, n TIMESTAMP(6) GENERATED ALWAYS AS ROW END, PERIOD FOR SYSTEM_TIME (s, n)) WITH SYSTEM VERSIONING|
		ma:CREATE TABLE <table> (a INT, s DATE, n DATE, PERIOD FOR p (s, n), UNIQUE (a, p WITHOUT OVERLAPS))`,
	"invisible":    `|INVISIBLE`,
	"columns":      `<column>|<column>, <column>|<column>,<column>,<column>`,
	"tableoptions": `||<tableoption>|<tableoption> <tableoption>|<tableoption>, <tableoption>`,
	"tableoption": `<charsetoption>|<charsetoption>|<charsetoption>|ENGINE=InnoDB|ENGINE MyISAM|ENGINE='Memory'|COMMENT <string>|COMMENT=<string>|AUTO_INCREMENT=5|
		ROW_FORMAT DYNAMIC|STATS_PERSISTENT=DEFAULT|/*!50100 MAX_ROWS 10 */|ma:WITH SYSTEM VERSIONING|ma:ENGINE=Aria|ma:PAGE_CHECKSUM=1`,
	"charsetoption": `CHARSET <charset>|DEFAULT CHARACTER SET = <charset>|COLLATE <collation>|DEFAULT COLLATE=<collation>|CHARSET=utf8mb4 COLLATE=utf8mb4_bin|ma:CHARSET DEFAULT`,
	"partitions":    `|||PARTITION BY KEY (<name>) PARTITIONS 2|/*!50100 PARTITION BY RANGE ((a)) (PARTITION p0 VALUES LESS THAN (5) COMMENT 'p', PARTITION p1 VALUES LESS THAN MAXVALUE) */`,
	"charset":       "utf8mb4|utf8|UTF8MB3|latin1|'latin1'|`gbk`|utf16|cp1250|binary",
	"collation":     `utf8mb4_bin|utf8_general_ci|latin1_bin|'gbk_chinese_ci'|binary|ma:uca1400_ai_ci|ma:utf8mb3_uca1400_as_cs`,
	"string":        `'x'|''|'it''s'|'a\\'|'b\'c'|'a,b) -- /*'|"q""x"|'é'|'\n\%'|'pad  '`,

	"column":     `<name> <definition>`,
	"definition": `<typed> <attribute>|<typed> <attribute> <attribute>|<typed>|<typed>`,
	"typed": `<integer> <sign> <numberdefault>|<integer>(<small>) <sign>|<fraction> <sign> <numberdefault>|<text> <textcharset> <textdefault>|<text> <textcharset>|
		<text>|<other>|<other>|<moment> <momentdefault>|INT <generated>|VARCHAR(10) <textcharset> <generated>`,
	"small":   `1|2|6|0`,
	"integer": `TINYINT|SMALLINT|MEDIUMINT|INT|INTEGER|BIGINT|INT1|INT2|INT3|INT4|INT8|MIDDLEINT|int`,
	"fraction": `DECIMAL|DEC(7)|NUMERIC(12,3)|FIXED(65, 30)|DECIMAL(0)|DECIMAL(9.5)|FLOAT|FLOAT(24)|FLOAT(25)|FLOAT(7,2)|FLOAT4|FLOAT8|DOUBLE|DOUBLE PRECISION(9,3)|REAL|REAL(8,1)|
		ma:NUMBER|ma:NUMBER(5,1)`,
	"sign": `|||UNSIGNED|SIGNED|ZEROFILL|UNSIGNED ZEROFILL|ZEROFILL UNSIGNED|my:UNSIGNED SIGNED`,
	"text": `CHAR|CHAR(0)|CHARACTER(20)|VARCHAR(20)|VARCHAR(700)|VARCHAR(1100)|VARCHAR(20000)|VARCHAR(70000)|CHAR VARYING(9)|CHARACTER VARYING(9)|VARCHARACTER(3)|TINYTEXT|TEXT|TEXT(0)|TEXT(70)|TEXT(20000)|
		MEDIUMTEXT|LONGTEXT|LONG|LONG VARCHAR|LONG CHAR VARYING|ENUM(<string>, 'z')|SET('y',<string>)|ENUM(x'41', 0b1000010)|ma:VARCHAR2(5)|ma:CLOB|ma:TEXT COMPRESSED|ma:VARCHAR(50) COMPRESSED=zlib`,
	"textcharset": `|||CHARSET <charset>|CHARACTER SET <charset>|CHAR SET <charset> BINARY|COLLATE <collation>|BINARY|ASCII|UNICODE|BYTE|BINARY ASCII|NOT NULL COLLATE <collation>`,
	"other": `BOOL|BOOLEAN DEFAULT TRUE|SERIAL|BIT|BIT(9) DEFAULT b'101'|YEAR|YEAR(4)|YEAR UNSIGNED|DATE|DATE DEFAULT DATE'2020-01-02'|TIME|TIME(3)|JSON|GEOMETRY|POINT|MULTIPOLYGON|GEOMETRYCOLLECTION|
		BINARY|BINARY(4) DEFAULT 0x4142|VARBINARY(9) DEFAULT x'41'|VARBINARY(70000)|TINYBLOB|BLOB|BLOB(300)|BLOB(70000)|MEDIUMBLOB|LONGBLOB|LONG VARBINARY|NCHAR|NCHAR(3) BINARY|NVARCHAR(4)|NATIONAL CHAR(2)|
		NATIONAL VARCHAR(5)|NCHAR VARYING(5)|NATIONAL CHARACTER VARYING(5)|NCHAR VARCHAR(5)|my:GEOMCOLLECTION|my:POINT SRID 4326|my:VECTOR(3)|my:VECTOR|ma:UUID DEFAULT uuid()|ma:INET4|ma:INET6|ma:RAW(4)|
		ma:POINT REF_SYSTEM_ID=4326|ma:DATE DEFAULT curdate()|ma:mariadb_schema.date|ma:oracle_schema.date|ma:BLOB COMPRESSED`,
	"moment":        `TIMESTAMP|TIMESTAMP|DATETIME|TIMESTAMP(0)|DATETIME(6)|TIMESTAMP(3)`,
	"momentdefault": `|||NULL|DEFAULT NOW()|DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP|ON UPDATE LOCALTIME|DEFAULT '2020-01-02 03:04:05'|DEFAULT 0`,
	"numberdefault": `||DEFAULT 1|DEFAULT -1|DEFAULT +.5|DEFAULT 1e1|DEFAULT '2'|DEFAULT NULL|DEFAULT (1 + (2))|AUTO_INCREMENT UNIQUE|AUTO_INCREMENT NULL KEY|SERIAL DEFAULT VALUE|ma:DEFAULT CASE WHEN 1 THEN NULL ELSE 2 END`,
	"textdefault":   `DEFAULT <string>|DEFAULT 'z'|DEFAULT _latin1'z'|DEFAULT N'z'|DEFAULT '' 'z'|DEFAULT (concat('a', ')'))|ma:DEFAULT concat('a', 'b')`,
	"generated":     `AS (1)|GENERATED ALWAYS AS (1 IS NOT NULL) STORED|AS (2) VIRTUAL|ma:AS (3) PERSISTENT`,
	"attribute": `NULL|NOT NULL|NOT NULL|NOT NULL|PRIMARY KEY|UNIQUE|UNIQUE KEY|COMMENT <string>|INVISIBLE|/*!80023 INVISIBLE */|/*M!100303 INVISIBLE */|/*!99999 NOT NULL */|/*! NOT NULL */|CHECK (1 IS NOT NULL)|
		REFERENCES t (a) ON DELETE SET NULL ON UPDATE CASCADE|my:VISIBLE|my:COLUMN_FORMAT FIXED|my:STORAGE DISK|my:CONSTRAINT CHECK (true) NOT ENFORCED|ma:WITH SYSTEM VERSIONING|ma:WITHOUT SYSTEM VERSIONING`,

	"key": `PRIMARY KEY (<parts>)|CONSTRAINT <index> PRIMARY KEY USING BTREE (<parts>)|UNIQUE (<parts>)|UNIQUE (<parts>)|UNIQUE KEY <index> (<parts>)|CONSTRAINT <index> UNIQUE (<parts>)|
		UNIQUE INDEX (<parts>) USING HASH|KEY (<parts>)|INDEX <index> (<parts>) COMMENT 'i'|FULLTEXT (<old>)|CHECK (1 < 2)|FOREIGN KEY (<old>) REFERENCES t (a) ON DELETE SET NULL|
		my:UNIQUE ((<old> + 1))|my:KEY (<old>, (<old> + 1))|ma:UNIQUE IF NOT EXISTS <index> (<parts>)|ma:UNIQUE KEY IF NOT EXISTS (<parts>)|ma:PRIMARY KEY IF NOT EXISTS (<parts>)`,
	"parts": `<old>|<old>|<old> DESC|<old>(5)|<old>, <old>|<old>(800), <old>`,

	"alter":   `ALTER TABLE <this> <clauses>|ALTER TABLE <this> <clauses>|ALTER TABLE <this> <clauses>|ALTER TABLE <this> <clause> <partitions>|ALTER TABLE <this> <repartition>|ma:ALTER IGNORE TABLE IF EXISTS <this> WAIT 5 <clauses>`,
	"clauses": `<clause>|<clause>|<clause>, <clause>|<clause>, <clause>, <clause>|<shuffle>, <shuffle>|<shuffle>, <shuffle>, <shuffle>`,
	"shuffle": `ADD <name> INT <place>|ADD <old> TEXT <place>|DROP <old>|CHANGE <old> <old> CHAR(3) <place>|CHANGE <old> <name> BIGINT <place>|MODIFY <old> SMALLINT <place>|RENAME COLUMN <old> TO <old>|
		RENAME COLUMN <old> TO <name>|ALTER <name> SET DEFAULT 1|ADD UNIQUE (<old>)|ma:ADD IF NOT EXISTS <name> INT UNIQUE|ma:MODIFY IF EXISTS <name> INT <place>|ma:MODIFY <name> INT|ma:DROP IF EXISTS <name>`,
	"clause": `ADD <column> <place>|ADD COLUMN <column> <place>|ADD (<columns>)|ADD COLUMN (<column>, <key>)|DROP <old>|DROP COLUMN <old> RESTRICT|MODIFY <old> <definition> <place>|
		CHANGE COLUMN <old> <column> <place>|RENAME COLUMN <old> TO <name>|ADD <key>|ADD <key>|ADD <key>|DROP PRIMARY KEY|DROP KEY <oldindex>|DROP CONSTRAINT <oldindex>|RENAME INDEX <oldindex> TO <index>|
		ALTER <old> SET DEFAULT 1|ALTER COLUMN <old> DROP DEFAULT|CONVERT TO CHARACTER SET <charset>|CONVERT TO CHARSET utf8mb4 COLLATE utf8mb4_bin|CONVERT TO CHARACTER SET DEFAULT|<tableoption>|<tableoption>|
		RENAME <table>|RENAME TO <table>|ALGORITHM=COPY|LOCK SHARED|FORCE|ORDER BY <old>, <old>|my:ALTER <old> SET INVISIBLE|my:ALTER <old> SET VISIBLE|my:ALTER INDEX <oldindex> INVISIBLE|
		ma:ADD COLUMN IF NOT EXISTS <column> <place>|ma:ADD IF NOT EXISTS (<columns>)|ma:DROP COLUMN IF EXISTS <name>|ma:CHANGE IF EXISTS <name> <column>|ma:RENAME COLUMN IF EXISTS <name> TO <name>|
		ma:DROP INDEX IF EXISTS <index>|ma:ADD SYSTEM VERSIONING|ma:DROP SYSTEM VERSIONING|ma:ALTER INDEX <oldindex> IGNORED`,
	"place": `||FIRST|AFTER <old>|AFTER <old>|AFTER <name>`,
	"repartition": `REMOVE PARTITIONING|TRUNCATE PARTITION p0, p1|DROP PARTITION p0|ADD PARTITION PARTITIONS 1|COALESCE PARTITION 1|EXCHANGE PARTITION p0 WITH TABLE <table>|
		ma:CONVERT PARTITION p0 TO TABLE <table>|ma:CONVERT TABLE <table> TO PARTITION p9 VALUES LESS THAN (3)|<clause>|<clause>|<clause>|<clause>`,
}

var ruleReference = regexp.MustCompile(`<[a-z]+>`)

type generator struct {
	*rand.Rand
	mariaDB bool
	this    *ddl.Table // the subject of the statement
}

func (g *generator) statement(tables []*ddl.Table) string {
	g.this = &ddl.Table{Name: ddl.Name{Database: "d", Table: "t"}}
	if len(tables) == 0 {
		return g.expand("<create>")
	}
	g.this = tables[g.IntN(len(tables))]
	if len(tables) > 4 && g.IntN(8) == 0 || len(g.this.Columns) > 12 {
		return g.expand("DROP TABLE <this>")
	}
	if g.IntN(5) == 0 {
		g.this = &ddl.Table{}
		return g.expand("<create>")
	}
	return g.expand("<statement>")
}

func (g *generator) expand(text string) string {
	return ruleReference.ReplaceAllStringFunc(text, func(reference string) string {
		switch rule := strings.Trim(reference, "<>"); {
		case rule == "this":
			return quote(g.this.Name.Database) + "." + quote(g.this.Name.Table)
		case rule == "old" && len(g.this.Columns) > 0:
			name := g.this.Columns[g.IntN(len(g.this.Columns))].Name
			if g.IntN(5) == 0 {
				name = strings.ToUpper(name)
			}
			return quote(name)
		case rule == "oldindex" && len(g.this.Indexes) > 0:
			return quote(g.this.Indexes[g.IntN(len(g.this.Indexes))].Name)
		case rule == "old", rule == "oldindex":
			return string(rune('a' + g.IntN(3)))
		default:
			return g.expand(g.choose(rule))
		}
	})
}

func (g *generator) choose(rule string) string {
	if grammar[rule] == "" {
		panic(fmt.Sprintf("no rule %q", rule))
	}
	own, foreign := "my:", "ma:"
	if g.mariaDB {
		own, foreign = foreign, own
	}
	choices := strings.Split(grammar[rule], "|")
	for {
		if choice := strings.TrimSpace(choices[g.IntN(len(choices))]); !strings.HasPrefix(choice, foreign) {
			return strings.TrimPrefix(choice, own)
		}
	}
}
