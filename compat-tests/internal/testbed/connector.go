package testbed

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A Connector is one connector of a worker, as a test drives it.
type Connector struct {
	Name   string
	Config map[string]string
	Worker *Worker

	t T
}

// NewConnector returns a connector that the worker does not have yet. It is
// deleted when the test ends.
func (w *Worker) NewConnector(t T, name string, config map[string]string) *Connector {
	c := &Connector{Name: name, Config: config, Worker: w, t: t}
	t.Cleanup(func() {
		logIfFailed(t, "connector "+name, strings.Join(c.LogLines(), ""))
		_, _ = w.Try(http.MethodDelete, c.Path(""), nil) // the connector or the worker may be gone
	})
	return c
}

// Path returns the connector's route, followed by rest.
func (c *Connector) Path(rest string) string { return "/connectors/" + c.Name + rest }

// Set changes Config. It takes settings as key=value, or a bare key to remove one.
func (c *Connector) Set(settings ...string) {
	for _, setting := range settings {
		if key, value, ok := strings.Cut(setting, "="); ok {
			c.Config[key] = value
		} else {
			delete(c.Config, key)
		}
	}
}

// Submit creates the connector or changes its settings, and does not wait.
func (c *Connector) Submit(settings ...string) {
	c.t.Helper()
	c.Set(settings...)
	if reply := c.Checked(http.MethodPut, c.Path("/config"), c.Config); reply.Status >= http.StatusMultipleChoices {
		c.t.Fatalf("the settings are refused: %s", reply)
	}
}

// Refused expects the worker to refuse Config, with a message that has all the parts.
func (c *Connector) Refused(parts ...string) Reply {
	c.t.Helper()
	reply := c.Checked(http.MethodPut, c.Path("/config"), c.Config)
	if reply.Status != http.StatusBadRequest {
		c.t.Fatalf("the settings are not refused: %s", reply)
	}
	must(c.t, Mentions(string(reply.Body), parts...), "the refusal")
	return reply
}

// Checked makes a call that the worker checks against the database, and repeats
// it if a busy machine made the check too slow.
func (c *Connector) Checked(method, path string, body any) (reply Reply) {
	c.t.Helper()
	Eventually(c.t, func() error {
		c.t.Helper()
		if reply = c.Worker.CallSettled(c.t, method, path, body); strings.Contains(reply.String(), "source can be reached") {
			return errors.New(reply.String())
		}
		return nil
	})
	return reply
}

// Stop returns once the connector has no task left.
func (c *Connector) Stop() {
	c.t.Helper()
	c.Worker.Do(c.t, http.MethodPut, c.Path("/stop"), nil)
	c.Worker.AwaitState(c.t, c.Name, "STOPPED")
}

// Resume starts a stopped connector again, with any changed settings, and does not wait.
func (c *Connector) Resume(settings ...string) {
	c.t.Helper()
	if len(settings) > 0 {
		c.Submit(settings...)
	}
	c.Worker.Do(c.t, http.MethodPut, c.Path("/resume"), nil)
}

// Await is [Eventually] that gives up when the task fails.
func (c *Connector) Await(check func() error) {
	c.t.Helper()
	const pollPause = 200 * time.Millisecond // most checks connect anew, and many tests poll at once
	Eventually(c.t, func() error {
		c.t.Helper()
		err := check()
		if err == nil {
			return nil
		}
		defer time.Sleep(pollPause)
		status := c.Worker.Status(c.t, c.Name)
		if trace, failed := status.Failure(); failed {
			c.t.Fatalf("%v, and the task has failed: %s", err, trace)
		}
		return fmt.Errorf("%w; the status is %+v", err, status)
	})
}

// Fails waits for the task to fail, with a message that has all the parts.
func (c *Connector) Fails(parts ...string) {
	c.t.Helper()
	trace, _ := c.Worker.AwaitState(c.t, c.Name, "FAILED").Failure()
	must(c.t, Mentions(trace, parts...), "the failure")
}

// Waits waits for the status of the running task to give a reason with all the parts.
func (c *Connector) Waits(parts ...string) {
	c.t.Helper()
	c.Await(func() error {
		tasks := c.Worker.Status(c.t, c.Name).Tasks
		if len(tasks) == 0 || tasks[0].State != "RUNNING" || tasks[0].Trace == "" {
			return errors.New("the task is not waiting")
		}
		return Mentions(tasks[0].Trace, parts...)
	})
}

// Logs waits for a line of the log that has the connector's name and all the parts.
func (c *Connector) Logs(parts ...string) {
	c.t.Helper()
	c.Await(func() error {
		if !c.HasLogged(parts...) {
			return fmt.Errorf("no line of the log mentions %q", parts)
		}
		return nil
	})
}

// HasLogged is [Connector.Logs] without the wait.
func (c *Connector) HasLogged(parts ...string) bool {
	return slices.ContainsFunc(c.LogLines(), func(line string) bool { return Mentions(line, parts...) == nil })
}

// AwaitOffset waits until the stored offsets, as JSON, have all the parts.
func (c *Connector) AwaitOffset(parts ...string) {
	c.t.Helper()
	c.Await(func() error {
		return Mentions(string(c.Worker.Call(c.t, http.MethodGet, c.Path("/offsets"), nil).Body), parts...)
	})
}

// LogLines returns the lines of the log that have the connector's name.
func (c *Connector) LogLines() (lines []string) {
	for line := range strings.Lines(c.Worker.Log()) {
		if strings.Contains(line, c.Name) {
			lines = append(lines, line)
		}
	}
	return lines
}
