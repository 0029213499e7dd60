//go:build large

package dist

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/spoorcdc/spoor/compat-tests/internal/standin"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connect/registry"
)

func TestTheReplicatorExampleCopies(t *testing.T) {
	east, west := testbed.StartKafka(t, testbed.KafkaOptions{}), testbed.SharedKafka(t)
	eastRegistry, westRegistry := standin.StartRegistry(t), standin.StartRegistry(t)
	local := strings.NewReplacer("east:9092", east.BootstrapServers(), "west:9092", west.BootstrapServers(),
		"http://east-registry:8081", eastRegistry.URL, "http://west-registry:8081", westRegistry.URL)
	var project struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
			Volumes     []struct{ Source, Target string }
		}
	}
	testbed.Must(t, json.Unmarshal([]byte(local.Replace(run(t, root, tool(t, "docker-compose"), "-f", "docker/replicator/compose.yaml", "config", "--format=json"))), &project))
	service := project.Services["spoor"]
	text, err := os.ReadFile(service.Volumes[0].Source)
	testbed.Must(t, err)
	file := filepath.Join(t.TempDir(), "replicator.json")
	testbed.Must(t, os.WriteFile(file, []byte(local.Replace(string(text))), 0o600))

	eastRegistry.SeedSchema("shop.orders-value", 1, 42, sr.Schema{Schema: `"string"`})
	record := &kgo.Record{Topic: "shop.orders", Value: append(registry.Head(42), 0)}
	testbed.Must(t, east.Client(t, kgo.AllowAutoTopicCreation()).ProduceSync(context.Background(), record).FirstErr())
	contain(t, testbed.SpoorBinary(t), strings.Fields(strings.Replace(strings.Join(service.Command, " "), service.Volumes[0].Target, file, 1)), service.Environment)
	id, _ := registry.ID(west.AwaitRecords(t, "east.shop.orders", 1)[0].Value)
	if versions := westRegistry.Versions("east.shop.orders-value"); len(versions) != 1 || versions[0].ID != id {
		t.Errorf("the copy has id %d, and its subject %+v", id, versions)
	}
}
