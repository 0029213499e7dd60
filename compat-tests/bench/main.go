// Bench measures spoor, on its default settings, against a tuned Debezium.
//
// Both workers read the same backlog of one database server into one real
// broker, in turn. The first round only warms them up. In each later one the last
// nine tenths are timed at the topics, and then every record is checked. Only
// ratios within one run of the program mean anything. It needs Linux.
//
//	go run ./compat-tests/bench -workloads bulk -arms spoor -rows 2000000
package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

type options struct {
	workloads []workload
	arms      []arm
	runs      int
	check     bool
	java      string
	connector settings
	worker    settings
}

func main() {
	opts, err := parseFlags()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	testbed.Program(func(t testbed.T) {
		b := bench{options: opts, owner: t}
		b.kafka = testbed.StartKafka(t, testbed.KafkaOptions{JVM: testbed.JVM{Java: opts.java, Flags: []string{"-Xmx1g"}}})
		b.admin = b.kafka.Admin(t)
		fmt.Printf("%d cores; the broker and Debezium run on %s\n", runtime.NumCPU(), javaVersion(t, opts.java))
		for _, w := range opts.workloads {
			began := time.Now()
			if !b.study(w) {
				t.Errorf("%s has failed", w)
			}
			t.Logf("%s took %.0f s", w, time.Since(began).Seconds())
		}
	})
}

// study begins a workload again if a task on Connect has failed, and never for a failure of spoor's.
func (b *bench) study(w workload) bool {
	const mostTries = 3
	study := w.study
	if study == nil {
		study = (*bench).compare
	}
	for try := 1; ; try++ {
		b.peerFailed = false
		if ok := testbed.Attempt(b.owner, func(t testbed.T) { study(b, t, w) }); ok || !b.peerFailed || try == mostTries {
			return ok
		}
		fmt.Printf("\n%s begins again, since a task on Connect has failed\n", w)
	}
}

func parseFlags() (options, error) {
	opts := options{connector: settings{}, worker: settings{}}
	workloadNames := flag.String("workloads", names(workloads), "the workloads to run")
	armNames := flag.String("arms", names(arms), "the workers to measure; there is also "+names(extraArms))
	rows := flag.Int64("rows", 0, "rows in each backlog or snapshot (default: the workload's own)")
	binary := flag.String("spoor", "", "the spoor binary (default: build this checkout)")
	flag.IntVar(&opts.runs, "runs", 3, "measured runs of each arm")
	flag.BoolVar(&opts.check, "check", true, "check every record; turn it off with settings that change how a row is written")
	flag.StringVar(&opts.java, "java", findJava(), "the Java program")
	flag.Var(opts.connector, "set", "a connector setting for all arms, as `key=value`; may be repeated")
	flag.Var(opts.worker, "worker", "a worker property for all arms, as `key=value`; may be repeated")
	flag.Parse()

	if flag.NArg() > 0 {
		return opts, fmt.Errorf("unexpected argument %q; -h lists the flags", flag.Arg(0))
	}
	if opts.runs < 1 || *rows < 0 {
		return opts, errors.New("-runs and -rows must be at least 1")
	}
	var err error
	if opts.arms, err = pick(slices.Concat(arms, extraArms), *armNames); err != nil {
		return opts, fmt.Errorf("-arms: %w", err)
	}
	if opts.workloads, err = pick(workloads, *workloadNames); err != nil {
		return opts, fmt.Errorf("-workloads: %w", err)
	}
	if *rows > 0 {
		for i := range opts.workloads {
			opts.workloads[i].rows = *rows
		}
	}
	if *binary != "" {
		return opts, os.Setenv("SPOOR_TEST_BINARY", *binary)
	}
	return opts, os.Setenv("CGO_ENABLED", "0") // as a release is built
}

func names[T fmt.Stringer](all []T) string {
	var list []string
	for _, item := range all {
		list = append(list, item.String())
	}
	return strings.Join(list, ",")
}

func pick[T fmt.Stringer](all []T, wanted string) ([]T, error) {
	var picked []T
	for name := range strings.SplitSeq(wanted, ",") {
		i := slices.IndexFunc(all, func(item T) bool { return item.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("%q is not one of %s", name, names(all))
		}
		picked = append(picked, all[i])
	}
	return picked, nil
}

// settings are keys and values, and a flag that collects them.
type settings map[string]string

func (s settings) String() string { return "" }

func (s settings) Set(pair string) error {
	key, value, ok := strings.Cut(pair, "=")
	if !ok {
		return errors.New("write it as key=value")
	}
	s[key] = value
	return nil
}

// merged lets later layers prevail.
func merged(layers ...settings) settings {
	all := settings{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}
