package sqlserver

import (
	"fmt"
	"slices"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func inBothModes(t *testing.T, test func(*testing.T, *testbed.Worker)) {
	t.Parallel()
	for name, worker := range map[string]*testbed.Worker{"at least once": atLeastOnce, "exactly once": exactlyOnce} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, worker) })
	}
}

// shifted describes UPDATE item SET id = id + 1 on rows 1 to n.
func shifted(n int) (deletes, creates []string) {
	for id := 1; id <= n; id++ {
		deletes, creates = append(deletes, rows("d", id)...), append(creates, fmt.Sprintf(`c {"id":%d,"n":%d}`, id+1, id))
	}
	return deletes, creates
}

func TestTablesAreMergedInOrderAcrossPages(t *testing.T) {
	inBothModes(t, func(t *testing.T, worker *testbed.Worker) {
		r := newRig(t, testbed.SharedSQLServer(t), worker)
		r.sql("CREATE TABLE other (id int PRIMARY KEY, n int)", insert(1, 2, 3))
		r.db.Capture(t, "dbo.other")
		r.start("streaming.fetch.size=2", "provide.transaction.metadata=true")
		r.sql(`BEGIN TRANSACTION; INSERT INTO other VALUES (7, 7); UPDATE item SET id = id + 1; INSERT INTO other VALUES (8, 8);
			UPDATE other SET n = 0; DELETE FROM other WHERE id = 7; COMMIT`, insert(9))
		deletes, creates := shifted(3)
		r.Same("the trail", [][]string{
			append([]string{"load"}, rows("r", 1, 2, 3)...),
			slices.Concat(rows("c", 7), deletes, creates, rows("c", 8), []string{`u {"id":7,"n":0}`, `u {"id":8,"n":0}`, `d {"id":7,"n":0}`}),
			rows("c", 9),
		}, r.transactions(3))
		r.Must(testbed.Mentions(string(kafka.AwaitRecords(t, r.db.Name+".transaction", 4)[1].Value), `"END"`, `"event_count":11`))
	})
}
