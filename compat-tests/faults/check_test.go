package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// shortRun is that of make test.
const shortRun = 12

var (
	faultCount    = flag.Int("faults", shortRun, "faults for PostgreSQL, half of them in each delivery mode; MySQL takes half as many")
	clusterFaults = flag.Int("cluster-faults", 2*len(clusterKinds), "faults for TestCluster, half of them in each delivery mode")
	loadFaults    = flag.Int("snapshot-faults", 4*faultsPerLoad, "faults for each database in TestParallelSnapshots, half of them in each delivery mode")
	seedFlag      = flag.Int64("seed", -1, "the seed of the faults and the workload; 0 draws one, and -1 is that of the short run")
	leastHits     = flag.Int("hits", 0, "fail unless the worker is killed or frozen this often in each phase; on MySQL, half as often")
)

// The timeouts are short so that faults are cheap. One that runs out on a busy
// machine is just one more fault.
const (
	sessionTimeout = 2 * time.Second
	requestTimeout = 2 * time.Second
	silenceLimit   = 3 * time.Second
)

func TestMain(m *testing.M) { testbed.Main(m) }

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

func randomOf(seed uint64, lane int) *rand.Rand { return rand.New(rand.NewPCG(seed, uint64(lane))) }

func lanesOf(f fixture) []lane { return []lane{{f, false}, {f, true}} }

// check runs the two modes side by side on one Kafka cluster, since a fault is
// mostly waiting.
func check(t *testing.T, f fixture) {
	seed, lanes, counts := uint64(*seedFlag), lanesOf(f), newTally()
	if *seedFlag < 0 {
		seed = f.shortSeed
	}
	for seed == 0 {
		seed = uint64(rand.Uint32())
	}
	t.Logf("seed %d", seed)
	total, hits := f.share(*faultCount), f.share(*leastHits)
	if f.clustered {
		total, hits = *clusterFaults, 0
	} else if f.loads {
		total, hits = *loadFaults, 0
	}
	testbed.SpoorBinary(t)
	kafka := startCluster(t, lanes)

	began := time.Now()
	var running sync.WaitGroup
	for i, l := range lanes {
		share := (total + i) / len(lanes)
		running.Go(func() {
			t.Run(l.String(), func(t *testing.T) {
				s := stage{lane: l, kafka: kafka, routes: kafka.routes[i], server: f.start(t, (seed+uint64(i))%2 == 0), tally: counts}
				random := randomOf(seed, i)
				for n, faults := range l.plan(share, random) {
					workload := random.Uint64()
					if !t.Run(fmt.Sprint("round ", n+1), func(t *testing.T) { s.play(t, faults, workload) }) {
						return // the servers may be in any state
					}
				}
			})
		})
	}
	running.Wait()

	fmt.Printf("\n%s: seed %d, %d faults in %s\n\n", f.name, seed, counts.total(), time.Since(began).Round(time.Second))
	counts.print(os.Stdout)
	if err := counts.shortfall(hits); err != nil {
		t.Error(err)
	}
}
