package compat

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/harness"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

var (
	record = flag.Bool("record", false, "run the cases against Connect and Debezium only, and rewrite the records")
	live   = flag.Bool("live", false, "run the cases against both side by side, and rewrite the records")
)

func TestMain(m *testing.M) { testbed.Main(m) }

func loadCases(t *testing.T) []*harness.Case {
	t.Helper()
	cases, err := harness.Load("cases/*/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func TestCases(t *testing.T) {
	cases := loadCases(t)
	implementations, check := []testbed.Implementation{testbed.Spoor}, replay
	if *record {
		implementations, check = []testbed.Implementation{testbed.Connect}, recordOnly
	} else if *live {
		implementations, check = []testbed.Implementation{testbed.Connect, testbed.Spoor}, sideBySide
	}
	if *record || *live {
		t.Run("vectors", recordVectors)
	}
	// A case has its database server and its lab to itself, and mostly waits. So those
	// on PostgreSQL run beside the others, unless that would take two Connects.
	queues := map[bool][]*harness.Case{}
	for _, c := range cases {
		if c.Applies(t) {
			beside := c.OnPostgres() && !*record && !*live
			queues[beside] = append(queues[beside], c)
		}
	}
	var running sync.WaitGroup
	defer running.Wait()
	for _, queue := range queues {
		lab := harness.NewLab(t, implementations...)
		running.Go(func() {
			for _, c := range queue {
				t.Run(c.Name, func(t *testing.T) { check(t, lab, c) })
			}
		})
	}
}

func replay(t *testing.T, lab *harness.Lab, c *harness.Case) {
	recorded, err := c.Record()
	if err != nil {
		t.Fatalf("%v; make it with: make record CASE=%s", err, c.Name)
	}
	compare(t, c, recorded, lab.Run(t, c, testbed.Spoor)[0])
}

func recordOnly(t *testing.T, lab *harness.Lab, c *harness.Case) {
	save(t, lab.Run(t, c, testbed.Connect)[0], c.RecordPath())
}

func sideBySide(t *testing.T, lab *harness.Lab, c *harness.Case) {
	if c.Alone {
		if t.Run("Connect", func(t *testing.T) { recordOnly(t, lab, c) }) {
			t.Run("spoor", func(t *testing.T) { replay(t, lab, c) })
		}
		return
	}
	transcripts := lab.Run(t, c, testbed.Connect, testbed.Spoor)
	save(t, transcripts[0], c.RecordPath())
	compare(t, c, transcripts[0], transcripts[1])
	if finding := harness.ComparePositions(transcripts[0], transcripts[1]); finding != "" {
		t.Errorf("the two read one log, and disagree on a position in it:\n%s", finding)
	}
}

func compare(t *testing.T, c *harness.Case, recorded, got *harness.Transcript) {
	t.Helper()
	expected, err := c.Expected(recorded)
	if err != nil {
		t.Fatal(err)
	}
	findings := c.Compare(expected, got)
	if len(findings) == 0 {
		return
	}
	file, err := os.CreateTemp("", "spoor-"+c.Name+"-*.record")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	save(t, got, file.Name())
	t.Errorf("spoor departs from the record:\n%s\nto see all: diff compat-tests/%s %s", strings.Join(findings, "\n"), c.RecordPath(), file.Name())
}

func save(t *testing.T, transcript *harness.Transcript, path string) {
	t.Helper()
	if err := transcript.Write(path); err != nil {
		t.Fatal(err)
	}
}

// TestRecordsFitTheirCases covers also the cases for other versions of the servers.
func TestRecordsFitTheirCases(t *testing.T) {
	for _, c := range loadCases(t) {
		recorded, err := c.Record()
		if err == nil {
			_, err = c.Expected(recorded)
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestDifferencesAreDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/compatibility.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range loadCases(t) {
		for _, id := range c.DifferenceIDs() {
			if !regexp.MustCompile("(?m)^\\| *`" + regexp.QuoteMeta(id) + "` *\\|").Match(page) {
				t.Errorf("case %s declares the difference %s, which has no row in docs/compatibility.md", c.Name, id)
			}
		}
	}
}
