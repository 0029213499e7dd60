package monitoring

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/link"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// properties are those of a new cluster, with more laid over them.
func properties(t *testing.T, more map[string]string) map[string]string {
	t.Helper()
	p := testbed.SharedKafka(t).WorkerProperties()
	maps.Copy(p, more)
	return p
}

// A page is the values of /metrics, by name and labels as they are written there.
type page map[string]float64

func scrape(t *testing.T, w *testbed.Worker) page {
	t.Helper()
	p := page{}
	for line := range strings.Lines(string(w.Do(t, http.MethodGet, "/metrics", nil).Body)) {
		if space := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			if err != nil {
				t.Fatalf("%q: %v", line, err)
			}
			p[line[:space]] = value
		}
	}
	return p
}

// check takes a line such as `up job="a" >= 1`. Exactly one series must have that name
// and those labels.
func (p page) check(line string) error {
	words := strings.Fields(line)
	name, labels, operator := words[0], words[1:len(words)-2], words[len(words)-2]
	want, err := strconv.ParseFloat(words[len(words)-1], 64)
	if err != nil {
		return err
	}
	var values []float64
	for series, value := range p {
		if n, rest, _ := strings.Cut(series, "{"); n == name && testbed.Mentions(rest, labels...) == nil {
			values = append(values, value)
		}
	}
	if len(values) != 1 {
		return fmt.Errorf("%s: %d series match", line, len(values))
	}
	if got := values[0]; !map[string]bool{"=": got == want, ">": got > want, "<": got < want}[operator] {
		return fmt.Errorf("%s: it is %v", line, got)
	}
	return nil
}

// expect waits for one scrape on which all lines hold. NAME stands for name.
func expect(t *testing.T, w *testbed.Worker, name, lines string) {
	t.Helper()
	testbed.Eventually(t, func() (err error) {
		p := scrape(t, w)
		for line := range strings.Lines(strings.TrimSpace(strings.ReplaceAll(lines, "NAME", name))) {
			err = errors.Join(err, p.check(strings.TrimSpace(line)))
		}
		return err
	})
}

// A shop is a PostgreSQL database with a table, and its connector, which is not yet
// submitted, and reaches it through a link. The connector has the database's name.
type shop struct {
	*testbed.Connector
	db   *testbed.Database
	link *link.Link
}

func newShop(t *testing.T, w *testbed.Worker, rows int) *shop {
	t.Helper()
	db := testbed.SharedPostgres(t).NewDatabase(t)
	db.Exec(t, fmt.Sprintf(`CREATE TABLE item (id int PRIMARY KEY, note text);
		INSERT INTO item SELECT n, repeat('x', 200) FROM generate_series(1, %d) n; ANALYZE item`, rows))
	s := &shop{Connector: w.NewConnector(t, db.Name, db.ConnectorConfig()), db: db, link: openLink(t, db.Server.Port())}
	s.Set("database.port="+strconv.Itoa(s.link.Port()), "value.converter=org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable=false")
	return s
}

func openLink(t *testing.T, port int) *link.Link {
	t.Helper()
	l, err := link.Open(port)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

// tooLarge adds a row that no broker takes.
const tooLarge = `INSERT INTO item VALUES (-1, repeat('x', 2000000))`
