//go:build large

package snapshot

import (
	"crypto/md5"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
)

func computed(columns string, values func(i int) []string) keyKind {
	return keyKind{columns: columns, values: values}
}

func single(columnType string, value func(i int) string) keyKind {
	return computed("a "+columnType+" NOT NULL, PRIMARY KEY (a)", func(i int) []string { return []string{value(i)} })
}

func hashed(i int) uuid.UUID { return md5.Sum(fmt.Append(nil, i)) }

func asUUID(i int) string { return "'" + hashed(i).String() + "'" }

func asHex(format string) func(int) string {
	return func(i int) string {
		h := hashed(i)
		return fmt.Sprintf(format, append(h[:4:4], 0, '\'', byte(i>>8), byte(i), 1))
	}
}

// asText gives text that no collation sorts as Go does, and that is not fit to paste into SQL.
func asText(prefix string, starts ...string) func(int) string {
	starts = append(starts, "a", "B", "c", "D", "-e", "_f", "''; --", "%", " g")
	return func(i int) string { return fmt.Sprintf("%s'%s%d'", prefix, starts[i%len(starts)], i) }
}

func asTime(layout string, step time.Duration) func(int) string {
	return func(i int) string {
		return time.Date(2026, 3, 29, 0, 0, 0, 0, time.UTC).Add(time.Duration(i) * step).Format("'" + layout + "'")
	}
}

func partitioned(suffix string) keyKind {
	kind := byNumber
	kind.suffix = suffix
	return kind
}

func kindsOf(server string) map[string]keyKind {
	kinds := map[string]keyKind{
		"skewed": single("bigint", func(i int) string {
			return fmt.Sprint(map[int]int64{0: -1 << 62, 1: 1<<62 + 1}[i%50] + int64(i))
		}),
		"composite": computed("a int NOT NULL, b varchar(20) NOT NULL, c int NOT NULL, PRIMARY KEY (a, b, c)", func(i int) []string {
			return []string{fmt.Sprint(min(i%9, 2)), []string{"''", "'a'", "'B'", "'c'"}[i%4], fmt.Sprint(i)}
		}),
		"fraction": oneColumn("decimal(30, 10)", "-12345678901234567890.%05d1"),
		"uniquely": computed("a int NOT NULL, UNIQUE (a)", byNumber.values),
	}
	switch server {
	case "postgres":
		kinds["uniquely"] = keyKind{"a int NOT NULL, UNIQUE (a)", "; ALTER TABLE uniquely REPLICA IDENTITY USING INDEX uniquely_a_key", byNumber.values}
		kinds["words"] = single(`text COLLATE "und-x-icu"`, asText("", "é", "😀", `\`))
		kinds["padded"] = single("char(20)", asText(""))
		kinds["uuids"] = single("uuid", asUUID)
		kinds["bytes"] = single("bytea", asHex(`'\x%x'`))
		kinds["floats"] = oneColumn("float8", "%d / 3.0::float8")
		kinds["times"] = single("timestamptz", asTime("2006-01-02 15:04:05.000000+09", 1000001*time.Microsecond))
		kinds["parted"] = partitioned("PARTITION BY HASH (a); CREATE TABLE p0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0); " +
			"CREATE TABLE p1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1)")
	case "sqlserver":
		kinds["words"] = single("nvarchar(30)", asText("N", "é", "😀"))
		kinds["narrow"] = single("varchar(30)", asText("", "é"))
		kinds["uuids"] = single("uniqueidentifier", asUUID)
		kinds["bytes"] = single("varbinary(20)", asHex("0x%x"))
		kinds["ticks"] = single("datetime", asTime("2006-01-02T15:04:05.000", 1007*time.Millisecond))
		kinds["times"] = single("datetimeoffset(7)", asTime("2006-01-02T15:04:05.0000000+09:00", time.Second+100))
	default:
		kinds["words"] = single("varchar(30)", asText("", "é", "😀", `\\`))
		kinds["latin"] = single("char(30) CHARSET latin1 COLLATE latin1_german2_ci", asText("", "ä", "ß"))
		kinds["uuids"] = single("char(36) CHARSET ascii", asUUID)
		kinds["bytes"] = single("binary(16)", asHex("X'%x'"))
		kinds["huge"] = single("bigint unsigned", func(i int) string { return fmt.Sprint(1<<63 - 5000 + uint64(i)) })
		kinds["times"] = single("timestamp(6)", asTime("2006-01-02 15:04:05.000000", 1000001*time.Microsecond))
		kinds["labels"] = computed("a int NOT NULL, b enum('z', 'm', 'a') NOT NULL, c int NOT NULL, PRIMARY KEY (a, b, c)", func(i int) []string {
			return []string{fmt.Sprint(i % 2), fmt.Sprint(1 + i%3), fmt.Sprint(i)}
		})
		kinds["parted"] = partitioned("PARTITION BY HASH (a) PARTITIONS 3")
		if server == "mariadb" {
			kinds["uuids"] = single("uuid", func(i int) string {
				h := hashed(i)
				h[6], h[8] = h[6]&15|byte(1+i%7)<<4, h[8]&63|128
				return "'" + h.String() + "'"
			})
		}
	}
	return kinds
}

// Every table has several times the rows that one attempt publishes.
func TestEveryKindOfKeyResumes(t *testing.T) {
	onEachServer(t, func(t *testing.T, server string) {
		d, kinds := newDirect(t, server), kindsOf(server)
		for _, name := range slices.Sorted(maps.Keys(kinds)) {
			d.create(name, kinds[name], 200)
		}
		if server == "postgres" {
			d.db.Exec(d, "CREATE PUBLICATION whole FOR ALL TABLES WITH (publish_via_partition_root)")
			d.config["publication.name"], d.config["publication.autocreate.mode"] = "whole", "disabled"
		}
		crashes := 0
		for ; !d.attempt(90, nil); crashes++ {
			for _, p := range d.progress().Tables {
				if p.State == "reading" {
					d.churn(d.tables[slices.IndexFunc(d.tables, func(tb *table) bool { return d.nameOf(tb) == p.Name })], 2)
				}
			}
			if d.config["snapshot.max.threads"] = fmt.Sprint(1 + crashes%3); crashes > 10*len(d.tables) {
				t.Fatalf("the snapshot does not get on: %+v", d.progress())
			}
		}
		for _, tb := range d.tables {
			if again := d.folded(tb).rereads(); again > 0 {
				t.Errorf("%d rows of %s were read again", again, tb.name)
			}
		}
		if crashes < len(d.tables) {
			t.Errorf("only %d crashes", crashes)
		}
	})
}
