package capture

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/pattern"
	"github.com/spoorcdc/spoor/envelope/names"
)

// A strategy is one of Debezium's classes that name topics.
type strategy struct {
	bySchema bool // else by database
	unicode  bool // escape what a topic cannot hold, rather than blank it
	regex    bool
}

const strategyPackage = "io.debezium.schema."

var strategies = map[string]strategy{
	"SchemaTopicNamingStrategy":         {bySchema: true},
	"SchemaUnicodeTopicNamingStrategy":  {bySchema: true, unicode: true},
	"SchemaRegexTopicNamingStrategy":    {bySchema: true, regex: true},
	"DefaultTopicNamingStrategy":        {},
	"DefaultUnicodeTopicNamingStrategy": {unicode: true},
	"DefaultRegexTopicNamingStrategy":   {regex: true},
}

func parseStrategy(class string) (strategy, error) {
	s, ok := strategies[strings.TrimPrefix(class, strategyPackage)]
	if !ok {
		return s, fmt.Errorf("spoor has only the strategies of %s, and runs no JVM to load %s; route with RegexRouter instead", strings.TrimSuffix(strategyPackage, "."), class)
	}
	return s, nil
}

var (
	topicStrategy = connect.Declare(events, "topic.naming.strategy", connect.Class, parseStrategy).Default(strategyPackage + "SchemaTopicNamingStrategy").
			Doc("How tables' topics are named: `io.debezium.schema.` and `Schema` or `Default` (no schema in the name), then nothing, `Unicode` or `Regex`, then `TopicNamingStrategy`.")
	topicDelimiter   = events.String("topic.delimiter").Default(".").Check(checkTopicPart).Doc("What stands between the parts of a topic's name.")
	heartbeatPrefix  = events.String("topic.heartbeat.prefix").Default("__debezium-heartbeat").Check(checkTopicPart).Doc("The heartbeat topic's name, before `topic.prefix`.")
	heartbeatName    = events.String("topic.heartbeat.name").Check(checkTopicPart).Doc("The heartbeat topic's whole name.")
	transactionTopic = events.String("topic.transaction").Default("transaction").Check(checkTopicPart).Doc("The transaction topic's name, after `topic.prefix`.")

	topicRegex       = connect.Declare(events, "topic.regex", connect.String, pattern.Compile).Doc("For a `Regex` strategy: the topics to rename.")
	topicReplacement = events.String("topic.replacement").Doc("Their new name, with `$1` for a group.")
	uniqueKeys       = events.Bool("topic.key.enforce.uniqueness").Default("true").Doc("For a `Regex` strategy: add a field to each key that tells the tables apart.")
	keyFieldName     = events.String("topic.key.field.name").Default("__dbz__physicalTableIdentifier").Doc("That field's name.")
	keyFieldRegex    = connect.Declare(events, "topic.key.field.regex", connect.String, pattern.Compile).Doc("Makes that field's value of the topic's first name, which it is otherwise.")
	keyFieldValue    = events.String("topic.key.field.replacement").Doc("The replacement for `topic.key.field.regex`.")

	schemaAdjustment = events.Enum("schema.name.adjustment.mode", "none", "avro", "avro_unicode").Default("none").
				Doc("How schema names are made fit for Avro: `avro` puts `_` for what it forbids, `avro_unicode` puts `_uXXXX`.")
	fieldAdjustment = events.Enum("field.name.adjustment.mode", "none", "avro", "avro_unicode").Default("none").
			Formerly("sanitize.field.names").FormerValue("true", "avro").FormerValue("false", "none").Doc("The same for field names.")
)

type naming struct {
	cfg connect.Config
	strategy
	prefix, delimiter string
}

func newNaming(cfg connect.Config) (naming, []connect.Problem) {
	n := naming{cfg, topicStrategy.Get(cfg), TopicPrefix.Get(cfg), topicDelimiter.Get(cfg)}
	var problems []connect.Problem
	if n.regex && (topicRegex.Get(cfg) == nil || topicReplacement.Get(cfg) == "") {
		problems = append(problems, Invalid(topicStrategy.Name(), "it needs %s and %s", topicRegex.Name(), topicReplacement.Name()))
	}
	if n.regex && isGiven(keyFieldRegex.Get(cfg)) && keyFieldValue.Get(cfg) == "" {
		problems = append(problems, Invalid(keyFieldValue.Name(), "it must be set with %s", keyFieldRegex.Name()))
	}
	return n, problems
}

func isGiven(p *pattern.Pattern) bool { return p != nil && p.String() != "" }

func (n naming) heartbeatTopic() string {
	return cmp.Or(heartbeatName.Get(n.cfg), heartbeatPrefix.Get(n.cfg)+n.delimiter+n.prefix)
}

func (n naming) transactionTopic() string {
	return n.prefix + n.delimiter + transactionTopic.Get(n.cfg)
}

// tableTopic also gives what a Regex strategy adds to the table's keys, if
// anything.
func (n naming) tableTopic(id TableID) (topic, keyTag string, err error) {
	first := join(n.delimiter, n.prefix, id.Database, id.Name)
	if n.bySchema {
		first = join(n.delimiter, n.prefix, id.Database, id.Schema, id.Name)
	}
	topic = validTopic(first, n.unicode)
	if !n.regex {
		return topic, "", nil
	}
	routed, err1 := rewrite(topicRegex.Get(n.cfg), topic, topicReplacement.Get(n.cfg))
	keyTag, err2 := rewrite(keyFieldRegex.Get(n.cfg), first, keyFieldValue.Get(n.cfg))
	if !uniqueKeys.Get(n.cfg) {
		keyTag = ""
	}
	return cmp.Or(routed, topic), keyTag, errors.Join(err1, err2)
}

func rewrite(p *pattern.Pattern, s, replacement string) (string, error) {
	if !isGiven(p) {
		return s, nil
	}
	if ok, err := p.Matches(s); !ok || err != nil {
		return s, err
	}
	return p.ReplaceFirst(s, replacement)
}

// TopicPart makes a name fit to be part of a topic's.
func TopicPart(name string) string { return validTopic(name, false) }

func validTopic(name string, unicode bool) string {
	const longest = 249
	name = names.Topic(name, unicode)
	return name[:min(len(name), longest)]
}

func (n naming) schemaName(name string) string {
	return names.Schema(name, schemaAdjustment.Get(n.cfg))
}

func (n naming) fieldName(name string) string { return names.Field(name, fieldAdjustment.Get(n.cfg)) }
