package image

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const jsonConverter = "org.apache.kafka.connect.json.JsonConverter"

// variables are those of Debezium's image. Each replaces its twin with the prefix,
// even by its default, so a worker that honoured the twin would join another group
// or write another format than the image did.
var variables = []struct{ name, key, fallback string }{
	{"BOOTSTRAP_SERVERS", "bootstrap.servers", ""},
	{"GROUP_ID", "group.id", "1"},
	{"CONFIG_STORAGE_TOPIC", "config.storage.topic", ""},
	{"OFFSET_STORAGE_TOPIC", "offset.storage.topic", ""},
	{"KEY_CONVERTER", "key.converter", jsonConverter},
	{"VALUE_CONVERTER", "value.converter", jsonConverter},
	{"REST_HOST_NAME", "rest.host.name", ""},
	{"REST_PORT", "rest.port", ""},
	{"ADVERTISED_HOST_NAME", "rest.advertised.host.name", ""},
	{"ADVERTISED_PORT", "rest.advertised.port", ""},
	{"OFFSET_FLUSH_INTERVAL_MS", "offset.flush.interval.ms", "60000"},
	{"OFFSET_FLUSH_TIMEOUT_MS", "offset.flush.timeout.ms", "5000"},
	{"SHUTDOWN_TIMEOUT", "task.shutdown.graceful.timeout.ms", "10000"},
}

func (r *reader) unprefixed() error {
	env, properties := r.env, r.Properties
	env["BOOTSTRAP_SERVERS"] = cmp.Or(env["BOOTSTRAP_SERVERS"], r.linkedBrokers())
	env["ADVERTISED_HOST_NAME"] = cmp.Or(env["ADVERTISED_HOST_NAME"], env["HOST_NAME"])
	if strings.HasPrefix(env["REST_PORT"], "tcp://") { // of a service named "rest"
		delete(env, "REST_PORT")
	}
	if registry := env["APICURIO_REGISTRY"]; registry != "" {
		for _, part := range []string{"key", "value"} {
			env[strings.ToUpper(part)+"_CONVERTER"] = "io.apicurio.registry.utils.converter.AvroConverter"
			properties[part+".converter.apicurio.registry.url"] = registry
			properties[part+".converter.apicurio.registry.auto.register"] = "true"
			properties[part+".converter.apicurio.registry.find.latest"] = "true"
		}
	}
	for _, v := range variables {
		value := cmp.Or(strings.TrimSpace(env[v.name]), v.fallback)
		if twin := strings.TrimSpace(properties[v.key]); twin != "" && twin != value {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s%s is ignored; set %s", prefix, strings.ToUpper(strings.ReplaceAll(v.key, ".", "_")), v.name))
		}
		if delete(properties, v.key); value != "" {
			properties[v.key] = value
		}
	}
	// The rest are the defaults of the image's own properties file.
	properties["status.storage.topic"] = cmp.Or(env["STATUS_STORAGE_TOPIC"], properties["status.storage.topic"], "connect-status")
	for _, kind := range []string{"config", "offset", "status"} {
		key := kind + ".storage.replication.factor"
		properties[key] = cmp.Or(properties[key], "1")
	}
	if properties["bootstrap.servers"] == "" || properties["config.storage.topic"] == "" || properties["offset.storage.topic"] == "" {
		return errors.New("the environment has some variables of Debezium's image; set all of BOOTSTRAP_SERVERS, CONFIG_STORAGE_TOPIC and OFFSET_STORAGE_TOPIC, or none")
	}
	return nil
}

// linkedBrokers finds those of docker run --link, as Debezium's tutorial has it.
func (r *reader) linkedBrokers() string {
	brokers := map[string]bool{}
	for name, value := range r.env {
		if strings.HasSuffix(name, "PORT_9092_TCP") {
			brokers[strings.TrimPrefix(value, "tcp://")] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(brokers)), ",")
}
