package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/pattern"
)

const (
	creationPrefix = "topic.creation."
	defaultGroup   = "default"
)

var (
	creationGroups = Settings.Group("Common").List("topic.creation.groups").Default("").
			Doc("Names of groups of topics that are created with settings of their own. The first that matches a topic counts.")
	creationKeys = Settings.Group("Topic Creation").String("topic.creation.<group>.<setting>").
			Doc("How to create the missing topics of a group, or of `default`: `partitions` and `replication.factor` (-1 for the broker's; `default` needs both), " +
			"`include` and `exclude` (lists of regular expressions), or any topic setting. With no such key, topics are left to the broker to create.")
)

// A creationGroup says how to create the topics that it matches.
type creationGroup struct {
	name             string
	include, exclude *pattern.Pattern // nil matches nothing
	partitions       int32
	replicas         int16
	configs          map[string]*string
}

// creationRules are the groups in order, with the default last. There are none
// if the connector leaves topics to the broker.
type creationRules []creationGroup

// Validate checks the settings of a configuration against each other.
func Validate(cfg connect.Config) []connect.Problem {
	_, problems := parseCreationRules(cfg)
	return slices.Concat(problems, checkCompactionLag(cfg), checkBoundary(cfg))
}

func parseCreationRules(cfg connect.Config) (creationRules, []connect.Problem) {
	keys := creationKeys.Members(cfg)
	if len(keys) == 0 && len(creationGroups.Get(cfg)) == 0 {
		return nil, nil
	}
	names := slices.DeleteFunc(slices.Clone(creationGroups.Get(cfg)), func(name string) bool { return name == defaultGroup })
	names = append(names, defaultGroup)

	var problems []connect.Problem
	rules := make(creationRules, len(names))
	for _, key := range keys {
		rest := strings.TrimPrefix(key.Key, creationPrefix)
		i := longestGroup(names, rest)
		if i < 0 {
			problems = append(problems, connect.Problem{Key: key.Key, Warning: true,
				Message: fmt.Sprintf("%s is ignored, because its group is not in %s", key.Key, creationGroups.Name())})
		} else if err := rules[i].set(rest[len(names[i])+1:], key.Value); err != nil {
			problems = append(problems, connect.Problem{Key: key.Key,
				Message: fmt.Sprintf("Invalid value %s for configuration %s: %v", key.Value, key.Key, err)})
		}
	}
	for _, needed := range []string{"replication.factor", "partitions"} {
		key := creationPrefix + defaultGroup + "." + needed
		if !slices.ContainsFunc(keys, func(m connect.Member[string]) bool { return m.Key == key }) {
			problems = append(problems, connect.Problem{Key: key,
				Message: fmt.Sprintf("Missing required configuration %q which has no default value.", key)})
		}
	}
	fallback := rules[len(rules)-1]
	for i := range rules {
		if rules[i].name = names[i]; rules[i].partitions == 0 {
			rules[i].partitions = fallback.partitions
		}
		if rules[i].replicas == 0 {
			rules[i].replicas = fallback.replicas
		}
	}
	return rules, problems
}

// longestGroup finds the group of a key, where names may hold dots.
func longestGroup(names []string, key string) int {
	best := -1
	for i, name := range names {
		if strings.HasPrefix(key, name+".") && (best < 0 || len(name) > len(names[best])) {
			best = i
		}
	}
	return best
}

func (g *creationGroup) set(setting, value string) (err error) {
	var n int64
	switch setting {
	case "partitions":
		n, err = parseCount(value, 32)
		g.partitions = int32(n)
	case "replication.factor":
		n, err = parseCount(value, 16)
		g.replicas = int16(n)
	case "include":
		g.include, err = compileList(value)
	case "exclude":
		g.exclude, err = compileList(value)
	default:
		if g.configs == nil {
			g.configs = map[string]*string{}
		}
		g.configs[setting] = &value
	}
	return err
}

func parseCount(text string, bits int) (int64, error) {
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil || n < 1 && n != -1 {
		return 0, errors.New("it must be a positive number, or -1 for the broker's default")
	}
	return n, nil
}

func compileList(text string) (*pattern.Pattern, error) {
	items := strings.Split(text, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return pattern.Compile(strings.Join(items, "|"))
}

func (r creationRules) groupOf(topic string) (creationGroup, error) {
	matches := func(p *pattern.Pattern) (bool, error) {
		if p == nil {
			return false, nil
		}
		return p.Matches(topic)
	}
	for _, g := range r[:len(r)-1] {
		included, err1 := matches(g.include)
		excluded, err2 := matches(g.exclude)
		if err := errors.Join(err1, err2); err != nil || included && !excluded {
			return g, err
		}
	}
	return r[len(r)-1], nil
}
