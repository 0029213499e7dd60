package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
)

// validationTimeout is below the 10 s after which Terraform's client gives up.
const validationTimeout = 8 * time.Second

// A Validation is the verdict on a configuration, setting by setting.
type Validation struct {
	Name       string        `json:"name"`
	ErrorCount int           `json:"error_count"`
	Groups     []string      `json:"groups"`
	Configs    []SettingInfo `json:"configs"`
}

// SettingInfo is one setting of a [Validation].
type SettingInfo struct {
	Definition Definition   `json:"definition"`
	Value      SettingValue `json:"value"`
}

// A SettingValue is what a configuration has for a setting, as it was written, and
// what is wrong with that.
type SettingValue struct {
	Name              string   `json:"name"`
	Value             *string  `json:"value"`
	RecommendedValues []string `json:"recommended_values"`
	Errors            []string `json:"errors"`
	Visible           bool     `json:"visible"`
}

// Validate checks a configuration for the connector that plugin names, and asks
// its source too. Faults of the configuration are in the result, not the error.
func (w *Worker) Validate(ctx context.Context, plugin string, config map[string]string) (Validation, error) {
	short := func(class string) string { return strings.TrimSuffix(class, "Connector") }
	if class, ok := config["connector.class"]; ok && !strings.HasSuffix(short(class), short(plugin)) {
		return Validation{}, refuse(ErrInvalid, "Included connector type %s does not match request type %s", class, plugin)
	}
	config, err := w.unmasked(config)
	if err != nil {
		return Validation{}, err
	}
	a, problems, err := w.check(ctx, config)
	if err != nil {
		return Validation{}, err
	}
	config = w.shown(config)
	v := Validation{Name: config["connector.class"], ErrorCount: len(problems)}
	definitions := define(a.Connector, a.Sections)
	for _, p := range problems {
		if !slices.ContainsFunc(definitions, func(d Definition) bool { return d.Name == p.Key }) {
			// Tools break on an error whose key has no definition.
			definitions = append(definitions, memberDefinition(p.Key))
		}
	}
	for _, d := range definitions {
		if !slices.Contains(v.Groups, d.Group) {
			v.Groups = append(v.Groups, d.Group)
		}
		if d.Type == connect.Class {
			w.recommendClasses(&d)
		}
		value := valueOf(d, config, problems)
		// Debezium echoes none of its own values, and Connect recommends only classes.
		switch own := assembly.SettingsOf(a.Connector).Declares(d.Name) && !assembly.Settings.Declares(d.Name); {
		case own:
			value.Value = nil
		case d.Type != connect.Class:
			value.RecommendedValues = []string{}
		}
		v.Configs = append(v.Configs, SettingInfo{d, value})
	}
	return v, nil
}

func valueOf(d Definition, config map[string]string, problems []connect.Problem) SettingValue {
	v := SettingValue{Name: d.Name, Value: d.DefaultValue, RecommendedValues: append([]string{}, d.choices...), Errors: []string{}, Visible: true}
	if given, ok := config[d.Name]; ok {
		if d.Type == connect.Password {
			given = "[hidden]"
		}
		v.Value = &given
	}
	for _, p := range problems {
		if p.Key == d.Name {
			v.Errors = append(v.Errors, p.Message)
		}
	}
	return v
}

func (w *Worker) requireValid(ctx context.Context, config map[string]string) error {
	_, problems, err := w.check(ctx, config)
	if err != nil || len(problems) == 0 {
		return err
	}
	return refuse(ErrInvalid, "Connector configuration is invalid and contains the following %d error(s):\n%v\n"+
		"You can also find the above list of errors at the endpoint `/connector-plugins/{connectorType}/config/validate`",
		len(problems), connect.Failure(problems))
}

// check returns the errors of a configuration, with its secrets hidden.
func (w *Worker) check(ctx context.Context, config map[string]string) (*assembly.Assembly, []connect.Problem, error) {
	if _, ok := config["connector.class"]; !ok {
		return nil, nil, errNoClass
	}
	bounded, cancel := context.WithTimeout(ctx, validationTimeout)
	defer cancel()
	scope := w.env.Providers.NewScope()
	a, err := w.assemble(bounded, config, scope)
	if err != nil {
		return nil, nil, w.explain(err, scope)
	}
	problems := a.Problems
	if validator, ok := a.Connector.(connect.Validator); ok && a.Failure() == nil {
		found, err := askSource(bounded, validator, a.Own)
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		if err != nil {
			return nil, nil, w.explain(err, scope)
		}
		for _, p := range found {
			if p.Warning {
				scope.Logger(w.log).Warn(p.Message, "connector", config["name"])
			}
		}
		if problems = append(problems, found...); connect.Failure(found) == nil {
			problems = append(problems, w.examiner(scope).Blocking(bounded, a)...)
		}
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
	}
	var errs []connect.Problem
	for _, p := range problems {
		if !p.Warning {
			errs = append(errs, connect.Problem{Key: p.Key, Message: scope.Redact(p.Message)})
		}
	}
	return a, errs, nil
}

// askSource ends the validator's context a little early, so that it can still
// say in its own words what did not answer.
func askSource(ctx context.Context, validator connect.Validator, cfg connect.Config) ([]connect.Problem, error) {
	const lead = 500 * time.Millisecond
	early, cancel := context.WithTimeout(ctx, validationTimeout-lead)
	defer cancel()
	problems, err := contain.Call(ctx, func() ([]connect.Problem, error) { return validator.Validate(early, cfg), nil })
	if errors.Is(err, context.DeadlineExceeded) {
		message := fmt.Sprintf("The connector did not finish its checks within %v; see that its source can be reached", validationTimeout)
		return []connect.Problem{{Key: "connector.class", Message: message}}, nil
	}
	return problems, err
}

func (w *Worker) assemble(ctx context.Context, config map[string]string, scope *secrets.Scope) (*assembly.Assembly, error) {
	a, err := contain.Call(ctx, func() (*assembly.Assembly, error) { return w.env.Workshop.Assemble(config, scope) })
	if _, ok := errors.AsType[*assembly.UnknownClassError](err); ok {
		return nil, refuse(ErrInvalid, "%v", err)
	}
	return a, err
}
