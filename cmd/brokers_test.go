package cmd

import (
	"os"
	"path/filepath"
	"testing"
)

func TestKafkaKeepsTheLoginThatTheRegistryInherits(t *testing.T) {
	flags := brokerFlags{file: filepath.Join(t.TempDir(), "client.properties")}
	if err := os.WriteFile(flags.file, []byte("sasl.jaas.config=login\nbasic.auth.credentials.source=SASL_INHERIT\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	ofKafka, ofRegistry, err := flags.properties()
	if err != nil || ofKafka["sasl.jaas.config"] != "login" || ofRegistry["sasl.jaas.config"] != "login" || ofKafka["basic.auth.credentials.source"] != "" {
		t.Errorf("Kafka gets %v, and the registry %v: %v", ofKafka, ofRegistry, err)
	}
}
