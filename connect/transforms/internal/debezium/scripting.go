package debezium

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/expression"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	scriptSettings = new(connect.Settings)
	_              = connect.Declare(scriptSettings, "language", connect.String, parseLanguage).Required().
			Doc("`expr`. Groovy, JavaScript and WebAssembly are refused.")
	scriptTopics = edit.DeclareOptionalPattern(scriptSettings, "topic.regex").
			Doc("A Java regular expression. Records of a topic that it does not match wholly pass as they are.")
	scriptNulls = scriptSettings.Enum("null.handling.mode", "keep", "drop", "evaluate").Default("keep").
			Doc("What becomes of a record whose value is null.")

	filterSettings  = new(connect.Settings)
	filterCondition = connect.Declare(filterSettings, "condition", connect.String, expression.Parse).Required().
			Doc("An expression that is true for the records to keep, such as `value.op != 'd'`.")

	contentSettings = new(connect.Settings)
	contentTopic    = connect.Declare(contentSettings, "topic.expression", connect.String, expression.Parse).Required().
			Doc("An expression that gives the topic, or `nil` to leave it as it is.")
)

func init() {
	filterSettings.Include(scriptSettings)
	contentSettings.Include(scriptSettings)
}

func parseLanguage(text string) (string, error) {
	switch {
	case strings.EqualFold(text, "expr"):
		return "expr", nil
	case strings.HasPrefix(text, "wasm."):
		return "", errors.New("spoor runs WebAssembly as a processor (docs/processors.md); here, set language=expr")
	}
	return "", errors.New("spoor runs no Groovy or JavaScript; set language=expr. Most expressions stay as they are, such as " +
		"value.op == 'u' && value.after.id > 2, and docs/transforms.md has the equivalents of the rest")
}

// scripted plans a step that acts on the result of an expression.
func scripted(cfg connect.Config, e *expression.Expression, act func(*envelope.Record, any) (bool, error)) connect.StepPlanner {
	nulls := scriptNulls.Get(cfg)
	return func(in *envelope.Shape) (connect.Step, error) {
		if topics := scriptTopics.Get(cfg); topics != nil {
			if matches, err := topics.Matches(in.Topic); !matches {
				return nil, err
			}
		}
		evaluate, planErr := e.Plan(in)
		return func(rec *envelope.Record, _ *envelope.Arena) (bool, error) {
			if rec.Value.IsNull() && nulls != "evaluate" {
				return nulls == "keep", nil
			}
			if planErr != nil {
				return false, planErr
			}
			result, err := evaluate(rec)
			if err != nil {
				return false, err
			}
			return act(rec, result)
		}, nil
	}
}

func newFilter(cfg connect.Config) (connect.StepPlanner, error) {
	return scripted(cfg, filterCondition.Get(cfg), func(_ *envelope.Record, result any) (bool, error) {
		keep, ok := result.(bool)
		if !ok {
			return false, fmt.Errorf("condition gave a %T, and must give true or false", result)
		}
		return keep, nil
	}), nil
}

func newContentRouter(cfg connect.Config) (connect.StepPlanner, error) {
	var routes edit.Routes
	return scripted(cfg, contentTopic.Get(cfg), func(rec *envelope.Record, result any) (bool, error) {
		if topic, ok := result.(string); ok {
			routes.Send(rec, topic)
		} else if result != nil {
			return false, fmt.Errorf("topic.expression gave a %T, and must give a string or nil", result)
		}
		return true, nil
	}), nil
}
