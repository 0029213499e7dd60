// Package image reads a worker's properties from the environment, as the container
// images of Confluent and of Debezium do.
package image

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect/worker"
)

const prefix = "CONNECT_"

// Settings are what the environment asks for.
type Settings struct {
	// Properties is empty if it sets none.
	Properties map[string]string
	// LogLevel is debug, info, warn, error or empty.
	LogLevel string
	Warnings []string
}

type reader struct {
	Settings
	env map[string]string
}

// Read takes variables as NAME=value. Debezium's image needs its two storage topics
// with no prefix, which tells it from Confluent's.
func Read(environ []string) (Settings, error) {
	r := &reader{Settings: Settings{Properties: map[string]string{}}, env: map[string]string{}}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		r.env[name] = value
	}
	isDebezium := r.env["CONFIG_STORAGE_TOPIC"]+r.env["OFFSET_STORAGE_TOPIC"] != "" || r.env["BOOTSTRAP_SERVERS"] != "" && r.env[prefix+"BOOTSTRAP_SERVERS"] == ""
	spelling, level := strings.NewReplacer("___", "-", "__", "_", "_", "."), r.env[prefix+"LOG4J_ROOT_LOGLEVEL"]
	if isDebezium {
		spelling, level = strings.NewReplacer("_", "."), cmp.Or(r.env["LOG_LEVEL"], level)
	}
	err := r.prefixed(spelling)
	if err == nil && isDebezium {
		err = r.unprefixed()
	}
	// Connect has ignored this since Kafka 3.0, but whoever sets it means it.
	if port := r.Properties["rest.port"]; port != "" && r.Properties["listeners"] == "" {
		r.Properties["listeners"] = "http://:" + port
	}
	if address := r.exporter(); address != "" && r.Properties["metrics.listeners"] == "" {
		r.Properties["metrics.listeners"] = "http://" + address
	}
	r.LogLevel = logLevels[strings.ToUpper(strings.TrimSpace(level))]
	return r.Settings, err
}

// exporter returns where Java's JMX exporter would listen.
func (r *reader) exporter() string {
	exporterAgent := regexp.MustCompile(`-javaagent:\S*jmx\S*\.jar=(?:([\w.-]+|\[\S+\]):)?(\d+):`)
	if agent := exporterAgent.FindStringSubmatch(r.env["KAFKA_OPTS"] + " " + r.env["EXTRA_ARGS"]); agent != nil && len(r.Properties) > 0 {
		return agent[1] + ":" + agent[2]
	} else if r.env["ENABLE_JMX_EXPORTER"] == "true" {
		return ":9404"
	}
	return ""
}

var logLevels = map[string]string{"TRACE": "debug", "DEBUG": "debug", "INFO": "info", "WARN": "warn", "ERROR": "error", "FATAL": "error", "OFF": "error"}

func (r *reader) prefixed(spelling *strings.Replacer) error {
	// notProperties are the images' own variables, and those that Kubernetes and
	// Docker's links set for a service whose name begins with "connect".
	notProperties := regexp.MustCompile(`^CONNECT_(LOG4J_.*|PROPERTIES_DIR|(.*_)?(SERVICE_(HOST|PORT.*)|PORT_\d+_(TCP|UDP).*))$`)
	for _, name := range slices.Sorted(maps.Keys(r.env)) {
		key, ok := strings.CutPrefix(name, prefix)
		if name == prefix+"LOG4J_LOGGERS" {
			r.Warnings = append(r.Warnings, name+" is ignored; set the levels of single loggers through /admin/loggers")
		}
		if !ok || key == "" || notProperties.MatchString(name) || strings.HasSuffix(name, "_PORT") && strings.HasPrefix(r.env[name], "tcp://") {
			continue
		}
		value, err := valueOf(r.env[name])
		if err != nil {
			return fmt.Errorf("%s has a backslash that is no escape of Java's properties; write it twice", name)
		}
		r.Properties[spelling.Replace(strings.ToLower(key))] = value
	}
	return nil
}

// valueOf reads text as the images do, by way of a properties file. Unlike them it
// keeps the lines of a certificate together.
func valueOf(text string) (string, error) {
	// lineEnds matches the end of a line, or an escape so as to step over it.
	lineEnds := regexp.MustCompile(`(?s)\\.|\n`)
	text = strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\r\n")
	text = lineEnds.ReplaceAllStringFunc(text, func(match string) string {
		if match == "\n" {
			return `\n`
		}
		return match
	})
	properties, err := worker.ParseProperties([]byte("value=" + text))
	return properties["value"], err
}
