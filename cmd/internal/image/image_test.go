package image

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestConfluentsVariables(t *testing.T) {
	got, err := Read([]string{
		"CONNECT_BOOTSTRAP_SERVERS=kafka:9092", "CONNECT_GROUP_ID=g", "CONNECT_A___B__C_D=x=y", "CONNECT_REST_PORT=28083", "CONNECT_ADMIN_LISTENERS=",
		"CONNECT_SASL_JAAS_CONFIG=Plain required \\\n  username=\"a\" \\\r\n  password=\"${env:P}\";\n", "CONNECT_PEM=one\ntwo\n",
		"CONNECT_LOG4J_ROOT_LOGLEVEL=WARN", "CONNECT_LOG4J_LOGGERS=org.reflections=ERROR",
		"BOOTSTRAP_SERVERS=stray", "GROUP_ID=stray", "LOG_LEVEL=DEBUG",
		"CONNECT_PORT=tcp://10.0.0.1:8083", "CONNECT_PORT_8083_TCP_ADDR=10.0.0.1", "CONNECT_SERVICE_HOST=10.0.0.1", "CONNECT_UI_SERVICE_PORT_HTTP=80",
		"CONNECT_SASL_KERBEROS_SERVICE_NAME=kafka", "KAFKA_OPTS=-Xss1m -javaagent:/opt/jmx_prometheus_javaagent-1.0.1.jar=7071:/opt/connect.yml",
	})
	want := Settings{LogLevel: "warn", Warnings: []string{"CONNECT_LOG4J_LOGGERS is ignored; set the levels of single loggers through /admin/loggers"}, Properties: map[string]string{
		"bootstrap.servers": "kafka:9092", "group.id": "g", "a-b_c.d": "x=y", "rest.port": "28083", "listeners": "http://:28083", "admin.listeners": "",
		"sasl.jaas.config": `Plain required username="a" password="${env:P}";`, "pem": "one\ntwo", "sasl.kerberos.service.name": "kafka", "metrics.listeners": "http://:7071",
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestDebeziumsVariables(t *testing.T) {
	got, err := Read([]string{
		"KAFKA_PORT_9092_TCP=tcp://172.17.0.3:9092", "CONFIG_STORAGE_TOPIC=c", "OFFSET_STORAGE_TOPIC=o", "HOST_NAME=me", "LOG_LEVEL=trace", "SHUTDOWN_TIMEOUT=7", "ENABLE_JMX_EXPORTER=true",
		"CONNECT_GROUP_ID=overridden", "CONNECT_VALUE_CONVERTER_SCHEMAS_ENABLE=false", "CONNECT_OFFSET_STORAGE_REPLICATION_FACTOR=3",
	})
	want := Settings{LogLevel: "debug", Warnings: []string{"CONNECT_GROUP_ID is ignored; set GROUP_ID"}, Properties: map[string]string{
		"bootstrap.servers": "172.17.0.3:9092", "group.id": "1", "config.storage.topic": "c", "offset.storage.topic": "o", "status.storage.topic": "connect-status",
		"config.storage.replication.factor": "1", "offset.storage.replication.factor": "3", "status.storage.replication.factor": "1",
		"key.converter": jsonConverter, "value.converter": jsonConverter, "value.converter.schemas.enable": "false", "rest.advertised.host.name": "me",
		"offset.flush.interval.ms": "60000", "offset.flush.timeout.ms": "5000", "task.shutdown.graceful.timeout.ms": "7", "metrics.listeners": "http://:9404",
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestMistakes(t *testing.T) {
	for variable, want := range map[string]string{
		"BOOTSTRAP_SERVERS=kafka:9092":              "set all of BOOTSTRAP_SERVERS, CONFIG_STORAGE_TOPIC",
		`CONNECT_SSL_KEY_PASSWORD=secret\uncovered`: "CONNECT_SSL_KEY_PASSWORD has a backslash",
	} {
		if _, err := Read([]string{variable}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v, want %q", variable, err, want)
		}
	}
	if got, err := Read([]string{"HOME=/root", "GROUP_ID=100", "LOG_LEVEL=debug"}); err != nil || len(got.Properties) > 0 || got.LogLevel != "" {
		t.Errorf("a plain shell gave %+v, %v", got, err)
	}
}

func TestAValueWithNoBackslashStaysAsItIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[a-z$#!=:é][a-z${}#!=:"; é\n]*[a-z;]`).Draw(t, "value")
		if got, err := Read([]string{"CONNECT_KEY=" + value}); err != nil || len(got.Properties) != 1 || got.Properties["key"] != value {
			t.Fatalf("got %q, %v", got.Properties, err)
		}
	})
}
