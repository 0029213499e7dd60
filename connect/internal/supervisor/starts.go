package supervisor

import "sync/atomic"

// StartCounts tell how the starts on a worker have gone.
type StartCounts struct{ Connectors, Tasks Outcomes }

// Outcomes count starts. One fails if its configuration cannot be used.
type Outcomes struct{ Successes, Failures int64 }

type startCounter struct{ successes, failures atomic.Int64 }

func (c *startCounter) count(err error) {
	if err == nil {
		c.successes.Add(1)
	} else {
		c.failures.Add(1)
	}
}

func (c *startCounter) load() Outcomes { return Outcomes{c.successes.Load(), c.failures.Load()} }

// Starts may be called from any goroutine.
func (e *Env) Starts() StartCounts { return StartCounts{e.connectorStarts.load(), e.taskStarts.load()} }
