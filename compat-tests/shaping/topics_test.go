//go:build large

package shaping

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/offsets/trail"
)

// noise is text that no database can compress into its row.
func noise(n int) string {
	random, letters := rand.New(rand.NewPCG(uint64(n), 0)), []rune("abcdefghijklmnopqrstuvwxyzäöüé€")
	var text strings.Builder
	for range n {
		text.WriteRune(letters[random.IntN(len(letters))])
	}
	return text.String()
}

func (r *rig) quote(text string) string {
	if r.server == "sqlserver" {
		return "N'" + text + "'"
	}
	return "'" + text + "'"
}

func TestAnOversizeRowFailsTheTaskOrIsCutToItsTopicsLimit(t *testing.T) {
	onEachServer(t, func(r *rig) {
		const limit = 50000
		body := noise(100000)
		r.sql("CREATE TABLE page (id int PRIMARY KEY, title varchar(9), body " + r.longText() + ")")
		r.db.LogWholeRows(r, "page")
		r.start("envelope.dialect=ordered", fmt.Sprint("topic.creation.default.max.message.bytes=", limit))
		r.sql("INSERT INTO page VALUES (1, 'one', " + r.quote(body) + ")")
		r.Fails("page at 0x", `key {"id":1}`, " bytes is too large")
		r.sql("UPDATE page SET title = 'two'", "UPDATE page SET body = 'short'")
		r.recover("oversize.handling.mode=truncate")
		r.drain()

		var lists []string
		r.consume(func(_ *trail.Transaction, records []*kgo.Record) {
			for _, rec := range records {
				var after struct{ Body string }
				r.Must(json.Unmarshal(eventOf(r, rec).After, &after))
				if len(rec.Value) < limit-300 || after.Body != "short" && (!strings.HasPrefix(body, after.Body) || len(after.Body) < limit-1200) {
					r.Errorf("a record has %d bytes, and a body of %d: %.20s", len(rec.Value), len(after.Body), after.Body)
				}
				for _, h := range rec.Headers {
					lists = append(lists, h.Key+string(h.Value))
				}
			}
		})
		if got, want := strings.Join(lists, " "), `__spoor.truncated["after.body"] __spoor.truncated["before.body","after.body"] __spoor.truncated["before.body"]`; got != want {
			r.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestACompactedTopicHoldsExactlyItsTablesRows(t *testing.T) {
	onEachServer(t, func(r *rig) {
		admin, topic, existing := kafka.Admin(r), r.db.Topic("email"), r.db.Topic(sentinel)
		kafka.CreateTopic(r, existing, 1)
		r.sql("CREATE TABLE email (person int, kind varchar(9), n int DEFAULT 5, note " + r.longText() + ", PRIMARY KEY (person, kind))")
		r.db.LogWholeRows(r, "email")
		insert := func(person int) {
			r.sql(fmt.Sprintf("INSERT INTO email VALUES (%d, 'office', 0, %s)", person, r.quote(noise(20000+person))))
		}
		for person := range 10 {
			insert(person)
		}
		r.start("topic.creation.default.cleanup.policy=compact", "include.schema.changes=false",
			"value.converter=org.apache.kafka.connect.json.JsonConverter", "value.converter.schemas.enable=false", "value.converter.replace.null.with.default=false")
		for person := 10; person < 20; person++ {
			insert(person)
		}
		r.sql("UPDATE email SET n = 1", "UPDATE email SET kind = 'personal' WHERE person % 3 = 0", "UPDATE email SET n = NULL", "DELETE FROM email WHERE person % 4 = 0")
		r.drain()

		want := replica{}
		for person := range 20 {
			if key := fmt.Sprintf(`"person":%d,"kind":%q`, person, []string{"personal", "office", "office"}[person%3]); person%4 != 0 {
				want[topic+" {"+key+"}"] = fmt.Sprintf(`{%s,"n":null,"note":"%s"}`, key, noise(20000+person))
			}
		}
		kafka.AwaitCompacted(r, []string{topic}, func(records []*kgo.Record) error {
			if len(records) != len(want) {
				return fmt.Errorf("the topic has %d records, and the table %d rows", len(records), len(want))
			}
			return replica{}.fold(r, records).differs(want)
		})
		described, err := admin.DescribeTopicConfigs(r.Context(), existing)
		r.Must(err)
		var policy kadm.Config
		for _, c := range described[0].Configs {
			if c.Key == "cleanup.policy" {
				policy = c
			}
		}
		if policy.MaybeValue() != "delete" {
			r.Errorf("a topic that existed now has cleanup.policy=%s", policy.MaybeValue())
		}
	})
}
