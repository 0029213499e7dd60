package verify

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/internal/readback"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
	"github.com/spoorcdc/spoor/envelope"
)

// A setup is what lies between a connector's records and its topics. It serves one goroutine.
type setup struct {
	// refusal, if set, says why none of its topics can be judged.
	refusal string

	transform connect.Step
	// keepingNull is transform with no default in place of null. It is nil if that is the same.
	keepingNull connect.Step
	// obstacle is set by transform if it has passed over a step whose records cannot be judged.
	obstacle string

	// key has no decoder if keys can only be compared as bytes, which encodeKey makes.
	key, value readback.Format
	encodeKey  connect.EncoderPlanner
	// keepNull has the settings that would end the defaults in place of null.
	keepNull []string
}

const replaceNull = "replace.null.with.default"

func newSetup(shop *assembly.Workshop, config map[string]string, scope *secrets.Scope) (*setup, *assembly.Assembly, error) {
	a, err := assemble(shop, config, scope)
	if err != nil {
		return nil, nil, err
	}
	s := &setup{encodeKey: a.Parts.Key}
	var valueClass string
	var keyErr, valueErr error
	_, s.key, keyErr = a.Format("key.converter")
	valueClass, s.value, valueErr = a.Format("value.converter")
	switch {
	case a.Parts.Processor != nil:
		s.refusal = "the connector has a processor, which may make any records of a change; only the connector's own can be compared with a table"
	case a.Parts.Proxy != nil:
		s.refusal = "the connector writes through a REST proxy, and the worker cannot read its topics"
	case s.value.Decode == nil:
		s.refusal = "its values are written by " + valueClass + ", and only JSON and Avro can be read back"
	case s.value.KeepNull != "":
		s.keepNull = []string{s.value.KeepNull}
	}

	keeping := maps.Clone(config)
	for i, t := range a.Parts.Transforms {
		plugin, keys := a.Transform(t.Name)
		if why := obstacleIn(plugin.Info().Class, keys); why != "" {
			a.Parts.Transforms[i].Plan = s.passingOver(t.Plan, fmt.Sprintf("transform %s %s", t.Name, why))
		} else if assembly.SettingsOf(plugin).Declares(replaceNull) && !strings.EqualFold(strings.TrimSpace(keys[replaceNull]), "false") {
			key := "transforms." + t.Name + "." + replaceNull
			keeping[key], s.keepNull = "false", append(s.keepNull, key+"=false")
		}
	}
	s.transform = pipeline.Rehearse(a.Parts.Transforms)
	if !maps.Equal(keeping, config) {
		twin, err := assemble(shop, keeping, scope)
		if err != nil {
			return nil, nil, err
		}
		s.keepingNull = pipeline.Rehearse(twin.Parts.Transforms)
	}
	return s, a, errors.Join(keyErr, valueErr)
}

func assemble(shop *assembly.Workshop, config map[string]string, scope *secrets.Scope) (*assembly.Assembly, error) {
	a, err := shop.Assemble(config, scope)
	if err != nil {
		return nil, err
	}
	return a, a.Failure()
}

// obstacleIn says why a row does not tell what a transform has made of its changes.
func obstacleIn(class string, keys map[string]string) string {
	const kafka, debezium = "org.apache.kafka.connect.transforms.", "io.debezium.transforms."
	switch name := strings.TrimPrefix(strings.TrimPrefix(class, kafka), debezium); {
	case class == debezium+"Filter":
		return "drops changes by their content, so a row's last record need not be its last change; a rule's row condition can be judged"
	case name == "ContentBasedRouter", name == "TimestampRouter", name == "ExtractNewRecordState" && keys["route.by.field"] != "":
		return "chooses the topic for each record, so a row's changes may be in any"
	case name == "ExtractNewRecordState" && keys["drop.fields.header.name"] != "":
		return "drops the fields that a header lists, so a record need not have the whole row"
	case name == "HoistField$Value":
		return "wraps deletes as it does rows, and no longer leaves tombstones"
	case strings.HasPrefix(name, "outbox."):
		return "makes messages of an outbox's rows, which outlast them"
	case name == class:
		return "is not built in, and may do anything to a record"
	}
	return ""
}

// passingOver leaves the records as they are, so that the rest of the chain still tells
// their likely topic.
func (s *setup) passingOver(plan connect.StepPlanner, obstacle string) connect.StepPlanner {
	return func(in *envelope.Shape) (connect.Step, error) {
		if step, err := plan(in); step == nil && err == nil {
			return nil, nil
		}
		return func(*envelope.Record, *envelope.Arena) (bool, error) {
			s.obstacle = obstacle
			return true, nil
		}, nil
	}
}
