//go:build large

package clients

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	console "github.com/cloudhut/connect-client"
	terraform "github.com/ricardo-ch/go-kafka-connect/v3/lib/connectors"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// got is for the results of a call, and gives the first once it has a test to fail.
func got[V any](value V, err error) func(*testing.T) V {
	return func(t *testing.T) V {
		t.Helper()
		testbed.Must(t, err)
		return value
	}
}

func TestRedpandaConsolesClient(t *testing.T) {
	t.Parallel()
	s, ctx := newShop(t), t.Context()
	c := console.NewClient(console.WithHost(s.URL), console.WithTimeout(testbed.Patience))
	await := func(connector string, tasks ...string) (status console.ConnectorStateInfo) {
		t.Helper()
		testbed.Eventually(t, func() error {
			status = got(c.ListConnectorsExpanded(ctx))(t)["shop"].Status
			if status.Connector.State != connector || !slices.EqualFunc(status.Tasks, tasks, func(t console.TaskState, state string) bool { return t.State == state }) {
				return fmt.Errorf("the status is %+v", status)
			}
			return nil
		})
		return status
	}
	if root := got(c.GetRoot(ctx))(t); root.Version == "" || root.KafkaClusterID == "" {
		t.Errorf("the root is %+v", root)
	}
	same(t, "the wizard's class is listed", true,
		slices.ContainsFunc(got(c.GetConnectorPlugins(ctx))(t), func(p console.ConnectorPluginInfo) bool { return p.Class == postgresClass && p.Type == "source" }))

	// The wizard validates a bare class, and then what the user has typed.
	validate := func(config map[string]any) (faulty []string) {
		for _, setting := range got(c.PutValidateConnectorConfig(ctx, postgresClass, console.ValidateConnectorConfigOptions{Config: config}))(t).Configs {
			if len(setting.Value["errors"].([]any)) > 0 {
				faulty = append(faulty, setting.Definition["name"].(string))
			}
		}
		return faulty
	}
	same(t, "a missing host is marked", true, slices.Contains(validate(map[string]any{"connector.class": postgresClass}), "database.hostname"))
	s.config["name"] = "shop"
	same(t, "the faulty settings", "[]", fmt.Sprint(validate(s.config)))

	created := got(c.CreateConnector(ctx, console.CreateConnectorRequest{Name: "shop", Config: s.config}))(t)
	same(t, "a boolean", "false", created.Config["tombstones.on.delete"])
	same(t, "the worker", s.Address(), await("RUNNING", "RUNNING").Tasks[0].WorkerID)
	same(t, "the names", "[shop]", fmt.Sprint(got(c.ListConnectors(ctx))(t)))
	same(t, "the tasks", "[{shop 0}]", fmt.Sprint(got(c.GetConnector(ctx, "shop"))(t).Tasks))
	testbed.Eventually(t, func() error {
		return testbed.Mentions(fmt.Sprint(got(c.GetConnectorTopics(ctx, "shop"))(t)["shop"].Topics), s.topic())
	})
	testbed.Must(t, c.PauseConnector(ctx, "shop"))
	await("PAUSED", "PAUSED")
	testbed.Must(t, c.ResetConnectorTopics(ctx, "shop"))
	testbed.Eventually(t, func() error {
		return testbed.Mentions(fmt.Sprint(got(c.GetConnectorTopics(ctx, "shop"))(t)["shop"].Topics), "[]")
	})
	testbed.Must(t, c.ResumeConnector(ctx, "shop"))
	await("RUNNING", "RUNNING")
	testbed.Must(t, c.RestartConnectorTask(ctx, "shop", 0))

	s.fail(t, "shop")
	testbed.Must(t, testbed.Mentions(got(c.GetConnectorStatus(ctx, "shop"))(t).Tasks[0].Trace, "too large"))
	testbed.Must(t, c.RestartConnector(ctx, "shop", console.RestartConnectorOptions{IncludeTasks: true, OnlyFailed: true}))
	s.config["errors.tolerance"] = "all"
	got(c.PutConnectorConfig(ctx, "shop", console.PutConnectorConfigOptions{Config: s.config}))(t)
	same(t, "the new setting", "all", got(c.GetConnectorConfig(ctx, "shop"))(t)["errors.tolerance"])
	await("RUNNING", "RUNNING")

	testbed.Must(t, c.StopConnector(ctx, "shop"))
	await("STOPPED")
	testbed.Must(t, c.DeleteConnector(ctx, "shop"))
	_, err := c.GetConnector(ctx, "shop")
	refusal, _ := errors.AsType[console.ApiError](err)
	same(t, "the error for a connector that is gone", console.ApiError{ErrorCode: 404, Message: "Connector shop not found"}, refusal)
}

// The calls with true poll, as the provider does, until they see their effect.
func TestTheTerraformProvidersClient(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	c, name := terraform.NewClient(s.URL), terraform.ConnectorRequest{Name: "shop"}
	resource := terraform.CreateConnectorRequest{ConnectorRequest: name, Config: s.config}
	upToDate := func() bool { return got(c.IsUpToDate("shop", s.config))(t) }

	// The provider would repeat the call until its timeout.
	faulty := terraform.CreateConnectorRequest{ConnectorRequest: name, Config: maps.Clone(s.config)}
	faulty.Config["snapshot.mode"] = "sometimes"
	if _, err := c.CreateConnector(faulty, true); err == nil || !strings.Contains(err.Error(), "snapshot.mode") || strings.Contains(err.Error(), "rebalance") || strings.Contains(err.Error(), "409") {
		t.Errorf("the error for a faulty setting is %v", err)
	}

	same(t, "the status of a creation", 201, got(c.CreateConnector(resource, true))(t).Code)
	same(t, "a plan shows no change", true, upToDate())
	s.AwaitState(t, "shop", "RUNNING")
	same(t, "the names", "[shop]", fmt.Sprint(got(c.GetAll())(t).Connectors))
	same(t, "the tasks", 1, len(got(c.GetAllTasks(name))(t).Tasks))
	same(t, "the task's state", "RUNNING", got(c.GetConnectorStatus(name))(t).TasksStatus[0].State)

	s.config["heartbeat.interval.ms"] = 10000
	same(t, "a plan shows no change", false, upToDate())
	testbed.Must(t, c.DeployConnector(resource))
	same(t, "a plan shows no change", true, upToDate())
	s.AwaitState(t, "shop", "RUNNING")
	same(t, "the status of a pause", 202, got(c.PauseConnector(name, true))(t).Code)
	same(t, "the status of a resumption", 202, got(c.ResumeConnector(name, true))(t).Code)
	same(t, "the status of a restart", 204, got(c.RestartConnector(name))(t).Code)
	same(t, "the status of a deletion", 204, got(c.DeleteConnector(name, true))(t).Code)
}
