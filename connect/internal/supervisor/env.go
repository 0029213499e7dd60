package supervisor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/loglevel"
	"github.com/spoorcdc/spoor/connect/internal/offsetstore"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

const (
	// stepTimeout bounds one try at something, and retryPause comes before the next.
	stepTimeout = 10 * time.Second
	retryPause  = time.Second
)

// Env is what a worker lends its connectors.
type Env struct {
	// ClusterID is Kafka's.
	ClusterID string
	Group     string
	WorkerID  string
	Workshop  *assembly.Workshop
	Providers secrets.Providers
	Loggers   *loglevel.Registry

	Configs  *configstore.Store
	Statuses *statusstore.Store
	Offsets  *offsetstore.Topic
	// OffsetSpec is the model for the offset topics of single connectors.
	OffsetSpec topiclog.Spec

	CreateTopics, TrackTopics bool
	FlushInterval             time.Duration
	// StopTimeout is what a task gets to deliver what it has read. After
	// FlushTimeout more, it is given up on.
	StopTimeout, FlushTimeout time.Duration

	connectorStarts, taskStarts startCounter
}

// transactionalID is Connect's, since users' ACLs name it.
func (e *Env) transactionalID(connector string, task int) string {
	return fmt.Sprintf("%s-%s-%d", e.Group, connector, task)
}

// isFencingDue reports whether a connector's tasks must wait for the leader to fence
// their predecessors. Connect does none of that for a sink, whose records stay as they are.
func (e *Env) isFencingDue(c configstore.Connector) bool {
	if !c.FencingDue || !e.Workshop.ExactlyOnce {
		return false
	}
	if c.Config["topics"] == "" && c.Config["topics.regex"] == "" {
		return true
	}
	_, unknown := e.Workshop.Connector(c.Config) // the replicator has those settings too
	return unknown == nil
}

// fence ends the transactions that tasks have left open, which would hold up every
// reader of their topics until they time out. entitled is asked before each.
func (e *Env) fence(ctx context.Context, entitled func(context.Context) error, connector string, config map[string]string, tasks ...int) error {
	if !e.Workshop.ExactlyOnce || len(tasks) == 0 {
		return nil
	}
	scope := e.Providers.NewScope()
	opts, err := e.Workshop.FencingClient(connector, config, scope)
	for _, id := range tasks {
		bounded, cancel := context.WithTimeout(ctx, stepTimeout)
		if err == nil {
			err = entitled(bounded)
		}
		if err == nil {
			err = topiclog.Fence(bounded, opts, e.transactionalID(connector, id))
		}
		cancel()
	}
	if err != nil {
		return errors.New(scope.Redact(err.Error()))
	}
	return nil
}

// The kinds of trace. Tools show what follows the first colon.
const (
	kindConfig  = "ConfigError"
	kindTask    = "TaskError"
	kindWaiting = "Waiting"
)

// trace words an error for a status. It is "" for nil.
func trace(kind string, err error, scope *secrets.Scope) string {
	const longest = 16 << 10
	if err == nil {
		return ""
	}
	// Redpanda Console takes a line that ends in a parenthesis for a frame of Java's stack, and hides it.
	lines := strings.ReplaceAll(scope.Redact(err.Error())+"\n", ")\n", ").\n")
	text := []rune(kind + ": " + strings.TrimSuffix(lines, "\n"))
	return string(text[:min(len(text), longest)])
}
