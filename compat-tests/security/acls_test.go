//go:build large

package security

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

var (
	aclRow = regexp.MustCompile(`(?m)^\| (Worker|Producer|Admin|History) \| (Topic|Group|TransactionalId) ([^|]+) \| ([^|]+) \| ([^|]+) \|$`)
	quoted = regexp.MustCompile("`([^`]+)`")
)

// grant gives the ACLs of those rows of the manual whose last column is one of needs.
func (b *broker) grant(t *testing.T, users props, names *strings.Replacer, needs ...string) {
	t.Helper()
	req := kmsg.NewPtrCreateACLsRequest()
	for _, need := range needs {
		before := len(req.Creations)
		for _, row := range aclRow.FindAllStringSubmatch(read(t, "../../docs/security.md"), -1) {
			if row[5] != need {
				continue
			}
			kind, err := kmsg.ParseACLResourceType(row[2])
			testbed.Must(t, err)
			for _, name := range quoted.FindAllStringSubmatch(row[3], -1) {
				acl := kmsg.CreateACLsRequestCreation{
					ResourceType: kind, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
					Principal: "User:" + users[row[1]], Host: "*", PermissionType: kmsg.ACLPermissionTypeAllow,
				}
				var prefixed bool
				if acl.ResourceName, prefixed = strings.CutSuffix(names.Replace(name[1]), "*"); prefixed {
					acl.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
				}
				for operation := range strings.SplitSeq(row[4], ", ") {
					acl.Operation, err = kmsg.ParseACLOperation(operation)
					testbed.Must(t, err)
					req.Creations = append(req.Creations, acl)
				}
			}
		}
		if len(req.Creations) == before {
			t.Fatalf("the manual has no ACL for %q", need)
		}
	}
	client := b.Client(t)
	count := func() int {
		all := kmsg.DescribeACLsRequest{ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny}
		resp, err := all.RequestWith(t.Context(), client)
		testbed.Must(t, err)
		n := 0
		for _, r := range resp.Resources {
			n += len(r.ACLs)
		}
		return n
	}
	before := count()
	resp, err := req.RequestWith(t.Context(), client)
	testbed.Must(t, err)
	for _, result := range resp.Results {
		testbed.Must(t, kerr.ErrorForCode(result.ErrorCode))
	}
	testbed.Eventually(t, func() error {
		if count() == before {
			return fmt.Errorf("the broker has not applied the ACLs")
		}
		return nil
	})
}

func namesOf(worker props, prefix string) *strings.Replacer {
	return strings.NewReplacer("GROUP", worker["group.id"], "CONFIGS", worker["config.storage.topic"], "OFFSETS", worker["offset.storage.topic"],
		"STATUSES", worker["status.storage.topic"], "HISTORY", "history."+prefix, "PREFIX", prefix, "NAME", "shop")
}

func (b *broker) testLeastACLs(t *testing.T, db *testbed.Database) {
	properties := merge(b.WorkerProperties(), b.plain("worker"), under("producer.", b.plain("task")), props{"exactly.once.source.support": "enabled"})
	b.grant(t, props{"Worker": "worker", "Admin": "worker", "Producer": "task"}, namesOf(properties, db.Name), "Always", "Exactly once", "The trail", "`topic.creation.*`")
	w := testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
	w.Create(t, "shop", merge(db.ConnectorConfig(), props{
		"trail.mode": "required", "topic.creation.default.partitions": "1", "topic.creation.default.replication.factor": "1",
	}))
	b.awaitRows(t, w, db.Name+".public.item", 1)
	db.AwaitStreaming(t, db.Name)
	w.Restart(t)
	db.Exec(t, "INSERT INTO item VALUES (2)")
	b.awaitRows(t, w, db.Name+".public.item", 2)
	awaitTrace(t, w, "shop", "RUNNING")
	w.Do(t, http.MethodPut, "/connectors/shop/stop", nil)
	w.AwaitState(t, "shop", "STOPPED")
	w.Do(t, http.MethodDelete, "/connectors/shop/offsets", nil)
	w.Do(t, http.MethodDelete, "/connectors/shop", nil)
	if log := w.Log(); strings.Contains(log, "AUTHORIZATION_FAILED") {
		t.Errorf("something was denied:\n%s", log)
	}
}

// No trail is allowed, so MySQL's definitions live in the history topic alone.
func (b *broker) testDebeziumsACLs(t *testing.T) {
	db := testbed.SharedMySQL(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); INSERT INTO item VALUES (1)")
	properties := merge(b.WorkerProperties(), b.plain("oldworker"), under("producer.", b.plain("oldtask")))
	b.grant(t, props{"Worker": "oldworker", "Producer": "oldtask", "History": "oldtask"}, namesOf(properties, db.Name), "Always", "Topics that the brokers create", "A history topic")
	w := testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
	config := merge(db.ConnectorConfig(t, b.Kafka), under("schema.history.internal.producer.", b.plain("oldtask")), under("schema.history.internal.consumer.", b.plain("oldtask")),
		props{"schema.history.internal.kafka.bootstrap.servers": b.saslSSL})

	w.Create(t, "shop", merge(config, props{"schema.history.internal.producer.sasl.jaas.config": withPassword(plainModule, "oldtask", "wrong")}))
	awaitTrace(t, w, "shop", "RUNNING", "history."+db.Name, "Invalid username or password")
	w.Do(t, http.MethodPut, "/connectors/shop/config", config)
	topic := db.Name + "." + db.Name + ".item"
	b.AwaitRecords(t, topic, 1)
	db.AwaitStreaming(t)
	w.AwaitLog(t, "Streaming without a trail")
	w.Stop(t)
	db.Exec(t, "ALTER TABLE item ADD note text; INSERT INTO item VALUES (2, 'after the restart')")
	w.Start(t)
	if records := b.AwaitRecords(t, topic, 2); !strings.Contains(string(records[1].Value), "after the restart") {
		t.Errorf("the second record is %s", records[1].Value)
	}
}

func (b *broker) testMessages(t *testing.T) {
	untrusted := merge(b.plain("root"), props{"ssl.truststore.location": testbed.NewAuthority(t).CertFile})
	exits := func(properties props, parts ...string) {
		t.Helper()
		w := testbed.NewWorker(t, testbed.WorkerOptions{Properties: properties})
		w.Launch(t)
		state := w.Wait(t)
		for _, part := range parts {
			if state.Success() || !strings.Contains(w.Log(), part) {
				t.Errorf("want a failure with %q, got %s:\n%s", part, state, w.Log())
			}
		}
	}
	store := write(t, read(t, untrusted["ssl.truststore.location"]))
	w := testbed.NewWorker(t, testbed.WorkerOptions{Properties: merge(b.WorkerProperties(), b.plain("root"), props{"ssl.truststore.location": store})})
	w.Launch(t)
	w.AwaitLog(t, "certificate is not trusted: add its authority to ssl.truststore.location")
	testbed.Must(t, os.WriteFile(store, []byte(read(t, b.authority.CertFile)), 0o600))
	w.AwaitReady(t)
	w.AwaitLog(t, "the tasks do not inherit it")

	properties := merge(b.WorkerProperties(), b.plain("nobody"))
	exits(properties, "GROUP_AUTHORIZATION_FAILED", properties["group.id"], "Read")
	b.grant(t, props{"Worker": "nobody", "Producer": "nobody"}, namesOf(merge(properties, props{"status.storage.topic": "another"}), "another"), "Always")
	exits(properties, "TOPIC_AUTHORIZATION_FAILED", properties["status.storage.topic"], "an ACL is missing")

	for name, c := range map[string]struct {
		producer props
		state    string
		parts    []string
	}{
		"password":    {b.login("PLAIN", withPassword(plainModule, "root", "wrong")), "RUNNING", []string{"rejects the PLAIN login", "Invalid username or password"}},
		"untrusted":   {untrusted, "RUNNING", []string{"certificate is not trusted", "ssl.truststore.location"}},
		"acl":         {b.plain("nobody"), "FAILED", []string{"grant the producer Write", ".public.item"}},
		"certificate": {merge(b.plain("root"), props{"bootstrap.servers": b.ssl, "security.protocol": "SSL"}), "RUNNING", []string{"client certificate"}},
		"store":       {merge(b.plain("root"), props{"ssl.truststore.location": write(t, "text")}), "FAILED", []string{"producer", "read ssl.truststore.location"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := testbed.SharedPostgres(t).NewDatabase(t)
			db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); INSERT INTO item VALUES (1)")
			w.Create(t, name, merge(db.ConnectorConfig(), under("producer.override.", c.producer)))
			defer w.Do(t, http.MethodDelete, "/connectors/"+name, nil)
			awaitTrace(t, w, name, c.state, c.parts...)
		})
	}
}
