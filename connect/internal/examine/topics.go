package examine

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
)

// judgeTopics holds the plan to what the brokers have said.
func (p *plan) judgeTopics(f *facts) (fs findings) {
	existing := map[string]string{}
	for _, name := range f.others {
		existing[fold(name)] = name
	}
	for _, u := range p.uses() {
		t := f.topics[u.topic]
		if other := existing[fold(u.topic)]; !t.exists && other != "" && other != u.topic {
			if f.topics[other] == nil { // else judgeNames has said so
				fs.fail(colliding(u, other))
			}
			continue
		}
		switch found := p.obstacle(u, t, f); {
		case found.Code == "":
		case found.Code == "topic-unsure":
			fs.warn(found)
		case u.trail && !p.trail.Required:
			found.Message += ". The connector would run without a trail"
			fs.warn(found)
		default:
			fs.fail(found)
		}
		configs := t.configs
		if !t.exists {
			configs = withDefaults(u, f.defaults)
		}
		p.judgeConfigs(&fs, u, t.exists, configs)
	}
	return fs
}

// obstacle has no code if records can be written to the topic.
func (p *plan) obstacle(u use, t *topicFacts, f *facts) (found tabular.Finding) {
	const creationCure = "Create it, or set topic.creation.default.partitions and topic.creation.default.replication.factor"
	switch {
	case t.hidden || t.readOnly:
		found = u.about("topic-denied")
		found.Message, found.Cure = "The producer may not write to topic "+u.topic, "Grant its user Write on the topic"
		return found
	case t.exists:
		return found
	case t.refusal != "":
		found = u.about("topic-refused")
		found.Message, found.Setting = fmt.Sprintf("The brokers would not create topic %s: %s", u.topic, strings.TrimSuffix(t.refusal, ".")), ""
		if found.Cure = "Create it, correct " + u.creation.Prefix + "*, or grant the admin client Create on it"; strings.Contains(strings.ToLower(t.refusal), "replication factor") {
			found.Setting = u.creation.Prefix + "replication.factor"
		}
		return found
	case u.creation != nil || f.autoCreate == "true" && !u.side.Journal:
		return found
	case f.autoCreate == "" && !u.side.Journal:
		found = u.about("topic-unsure")
		found.Message = fmt.Sprintf("Topic %s does not exist, and the admin client may not see whether the brokers would create it", u.topic)
	default:
		found = u.about("topic-missing")
		found.Message = fmt.Sprintf("Topic %s does not exist, and nothing would create it", u.topic)
	}
	if found.Setting, found.Cure = "topic.creation.default.partitions", creationCure; !p.mayCreate {
		found.Setting, found.Cure = "", "Create it, or set the worker's topic.creation.enable=true and the connector's topic.creation.default.*"
	}
	return found
}

func withDefaults(u use, defaults map[string]string) map[string]string {
	configs := map[string]string{}
	if maps.Copy(configs, defaults); u.creation != nil {
		for name, value := range u.creation.Configs {
			configs[name] = *value
		}
	}
	return configs
}

func (p *plan) judgeConfigs(fs *findings, u use, exists bool, configs map[string]string) {
	about := func(code, config, value string) tabular.Finding {
		f := u.about(code)
		if f.Setting, f.Cure = "", fmt.Sprintf("Set the topic's %s to %s", config, value); !exists {
			f.Setting = "topic.creation.default." + config
			if u.creation != nil {
				f.Setting = u.creation.Prefix + config
			}
			f.Cure = fmt.Sprintf("Set %s=%s", f.Setting, value)
		}
		return f
	}
	compacted := strings.Contains(configs[cleanupPolicy], "compact")
	if u.side.Journal && compacted {
		f := about("topic-compacted", cleanupPolicy, "delete")
		f.Message = fmt.Sprintf("Topic %s is for %s, which have no key, and it is compacted", u.topic, u.side.Holds)
		fs.fail(f)
	}
	for _, t := range u.tables {
		if t.keyless && compacted {
			f := about("keyless-compacted", cleanupPolicy, "delete")
			f.Table, f.Message = t.ID, fmt.Sprintf("The records of %s have no key, and topic %s is compacted, so the brokers would refuse them", t.ID, u.topic)
			f.Cure += ", or give the table a key"
			fs.fail(f)
		} else if t.Truncates && compacted {
			fs.warn(tabular.Finding{Code: "truncate-compacted", Setting: "skipped.operations", Table: t.ID, Topic: u.topic,
				Message: fmt.Sprintf("A truncate of %s gives an event with no key, and topic %s is compacted, so the brokers would refuse it", t.ID, u.topic),
				Cure:    "Have skipped.operations or a rule skip t, and delete rows instead of truncating"})
		}
	}
	if len(u.tables) == 0 {
		return
	}
	number := func(config string) int64 {
		n, err := strconv.ParseInt(configs[config], 10, 64)
		if err != nil {
			return -1
		}
		return n
	}
	expires, needed := strings.Contains(cmp.Or(configs[cleanupPolicy], "delete"), "delete"), p.trail.RetentionMillis
	kept, hasTrail := number(retentionMs), len(p.trail.Topics) > 0
	switch {
	case expires && compacted && kept >= 0:
		f := about("retention", cleanupPolicy, "compact")
		f.Message = fmt.Sprintf("Topic %s is compacted and also expires, so it loses the rows that have not changed for %s", u.topic, span(kept))
		fs.warn(f)
	case expires && hasTrail && kept >= 0 && (kept < needed || needed < 0):
		f := about("retention", retentionMs, fmt.Sprint(needed))
		f.Message = fmt.Sprintf("Topic %s keeps records for %s, and the trail points to them for longer, so a consumer that is further behind misses changes", u.topic, span(kept))
		f.Cure += ", or lower trail.retention.ms"
		fs.warn(f)
	case expires && number(retentionBytes) >= 0:
		f := about("retention", retentionBytes, "-1")
		f.Message = fmt.Sprintf("Topic %s keeps only %d bytes in each partition, so a snapshot or a burst can push out records that were not read", u.topic, number(retentionBytes))
		fs.warn(f)
	case exists && compacted && hasTrail && number(compactionLag) == 0: // for a new one, the settings have warned
		f := about("retention", compactionLag, "the longest that a consumer may be behind")
		f.Message = fmt.Sprintf("Topic %s can be compacted at once, so a consistent consumer that is behind may miss the records that the trail points to", u.topic)
		fs.warn(f)
	}
}

func span(millis int64) string {
	const day = 24 * 3_600_000
	if millis >= 2*day {
		return fmt.Sprint(millis/day, " days")
	}
	return (time.Duration(millis) * time.Millisecond).String()
}
