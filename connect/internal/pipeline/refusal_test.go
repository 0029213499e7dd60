package pipeline

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

func TestTheRefusalOfASmallRowNamesItsKeyOrElseItsPlace(t *testing.T) {
	client, err := kgo.NewClient(kgo.Dialer(func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no broker") }))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	shape := shapeOf("t")
	for want, refused := range map[string]envelope.Record{
		"a row of table item, key 1: ":  textRecord(shape, "1", "0/10"),
		"a row of table item at 0/10: ": {Shape: shape, Value: envelope.String("0/10")},
	} {
		p := New(Options{Config: configOf(), Key: planText, Value: planText, Header: planText})
		d := newDelivery(p, client, &output{line: &line{p: p, unencoded: semaphore.NewWeighted(1)}}, nil)
		b := parcel{ahead: make(chan *flight, 1), Batch: &connect.Batch{
			Records:  []envelope.Record{refused, textRecord(shape, "2", "0/20")},
			Changes:  []connect.Change{{Table: "item", Op: 'c', End: 1}, {Table: "item", Op: 'c', First: 1, End: 2}},
			Describe: func(rec *envelope.Record) string { return "a row of table item at " + rec.Value.Text() },
		}}
		f := newFlight(b) // encoded ahead, so that no topic is looked up
		for i := range b.Records {
			if _, err := d.chain.add(t.Context(), f, i); err != nil {
				t.Fatal(err)
			}
			f.topics = append(f.topics, &topic{name: shape.Topic})
		}
		b.ahead <- f
		if err := d.send(t.Context(), b); err != nil {
			t.Fatal(err)
		}
		err := d.policy.judge(t.Context(), f, 0, &f.records[0], kerr.InvalidRecord)
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want it to start with %q", err, want)
		}
	}
}
