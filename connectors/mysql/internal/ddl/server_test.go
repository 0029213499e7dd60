package ddl_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

var (
	seed       = flag.Uint64("seed", 1, "the first seed of the generated DDL; 0 draws one")
	seeds      = flag.Int("seeds", 2, "how many seeds to run, from the first on")
	statements = flag.Int("statements", 250, "statements to generate for each seed")
	lowerCase  = flag.Bool("lower-case", false, "run the servers with lower_case_table_names=1")
)

func TestGeneratedDDLMatchesTheServer(t *testing.T) {
	first := *seed
	if first == 0 {
		first = rand.Uint64N(1 << 40)
	}
	onEachServer(t, func(t *testing.T, fl flavor) {
		for i := range uint64(*seeds) {
			t.Run(fmt.Sprint("seed=", first+i), func(t *testing.T) { runGenerated(follow(t, fl), first+i, *statements) })
		}
	})
}

// Here MySQL sizes a TEXT column by the type that it had before, which we do not follow. Its values read the same.
var convertsAndRedeclares = regexp.MustCompile(`(?s)CONVERT TO.*(CHANGE|MODIFY)|(CHANGE|MODIFY).*CONVERT TO`)

func runGenerated(f *follower, seed uint64, count int) {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0)), mariaDB: f.server.MariaDB}
	var accepted []string
	for range count {
		text := g.statement(f.catalog.Tables())
		if !f.server.MariaDB && convertsAndRedeclares.MatchString(text) {
			continue
		}
		before := f.describe(g.this)
		results, err := f.run(text)
		if err != nil && len(results) == 0 {
			continue
		}
		accepted = append(accepted, text)
		for _, t := range f.catalog.Tables() {
			// These are the labels that only the server's own tables of character sets could tell.
			if strings.Contains(t.Unknown, "label") {
				_, err := f.run("SET foreign_key_checks=0; DROP TABLE " + quote(t.Name.Database) + "." + quote(t.Name.Table))
				must(f.t, err)
			}
		}
		if diff := f.differences(results); diff != "" {
			f.t.Logf("all statements:\n%s", strings.Join(accepted, ";\n"))
			f.t.Fatalf("after %s (error: %v)\non %q\n%s", text, err, before, diff)
		}
	}
	f.t.Logf("the server took %d of %d statements, and %d rows", len(accepted), count, f.rowsChecked)
	if min(len(accepted), f.rowsChecked) < count/20 {
		f.t.Error("that is too few to prove anything")
	}
}

func TestCollationsMatchTheServer(t *testing.T) {
	onEachServer(t, func(t *testing.T, fl flavor) {
		f := follow(t, fl)
		table := "collations"
		if f.server.MariaDB {
			table = "collation_character_set_applicability"
		}
		for _, row := range f.query("SELECT id, character_set_name FROM information_schema." + table) {
			id, err := strconv.Atoi(row[0])
			must(t, err)
			if got := f.server.CharsetOfCollation(id); got != row[1] {
				t.Errorf("collation %d is of %s, not %q", id, row[1], got)
			}
		}
	})
}

// Each line of a script is a step. A script whose name starts with that of a server is for that server alone.
func TestScriptsMatchTheServer(t *testing.T) {
	paths, err := filepath.Glob("testdata/scripts/*.sql")
	must(t, err)
	onEachServer(t, func(t *testing.T, fl flavor) {
		other := "mariadb-"
		if fl.version == localmysql.MariaDB {
			other = "mysql-"
		}
		for _, path := range paths {
			if strings.HasPrefix(filepath.Base(path), other) {
				continue
			}
			t.Run(filepath.Base(path), func(t *testing.T) {
				script, err := os.ReadFile(path)
				must(t, err)
				f := follow(t, fl)
				for line := range strings.Lines(string(script)) {
					f.step(line)
				}
			})
		}
	})
}

func (f *follower) step(text string) {
	results, err := f.run(text)
	if err != nil {
		f.t.Fatalf("%s: %v", text, err)
	}
	if diff := f.differences(results); diff != "" {
		f.t.Fatalf("after %s\n%s", text, diff)
	}
}

func TestLowerCaseTableNames(t *testing.T) {
	f := follow(t, flavor{localmysql.MariaDB, true})
	f.step("CREATE TABLE Orders (Id INT, Qty INT, PRIMARY KEY (ID))")
	f.step("ALTER TABLE D.ORDERS CHANGE QTY qty BIGINT")
	f.step("RENAME TABLE orderS TO E.Done")
	if f.catalog.Table(ddl.Name{Database: "E", Table: "DONE"}) == nil {
		t.Error("the table is not found under another case")
	}
	f.step("DROP DATABASE E")
}
