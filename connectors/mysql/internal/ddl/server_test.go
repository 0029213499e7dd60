package ddl_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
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

func runGenerated(f *follower, seed uint64, count int) {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0)), mariaDB: f.server.MariaDB}
	var accepted []string
	for range count {
		text := g.statement(f.catalog.Tables())
		before := f.describe(g.this)
		results, err := f.run(text)
		if err != nil && len(results) == 0 {
			continue
		}
		accepted = append(accepted, text)
		if diff := f.differences(results); diff != "" {
			f.t.Logf("all statements:\n%s", strings.Join(accepted, ";\n"))
			f.t.Fatalf("after %s\non %q\n%s", text, before, diff)
		}
	}
	f.t.Logf("the server took %d of %d statements", len(accepted), count)
	if len(accepted) < count/10 {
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
