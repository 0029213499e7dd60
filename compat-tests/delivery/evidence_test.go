package delivery

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
)

func (r *rig) idOf(record *kgo.Record) int {
	r.Helper()
	var key struct{ ID int }
	r.Must(json.Unmarshal(record.Key, &key))
	return key.ID
}

// published lists the rows that a consumer gets if it reads committed.
func (r *rig) published() (ids []int) {
	r.Helper()
	r.kafka.Scan(r, func(record *kgo.Record) { ids = append(ids, r.idOf(record)) }, r.topic())
	return ids
}

// awaitLastRow returns what is published by then.
func (r *rig) awaitLastRow() (ids []int) {
	r.Helper()
	testbed.Eventually(r, func() error {
		if ids = r.published(); slices.Contains(ids, r.rows) {
			return nil
		}
		status := r.worker.Status(r, "shop")
		if trace, failed := status.Failure(); failed {
			r.Fatalf("the connector has failed: %s", trace)
		}
		return fmt.Errorf("row %d is not among %s; the status is %+v", r.rows, runs(ids), status)
	})
	return ids
}

func (r *rig) expectEachRowOnce() {
	r.Helper()
	if got, want := runs(r.awaitLastRow()), runs(slices.Concat(r.committed...)); got != want {
		r.Fatalf("the topic has the rows %s, want %s", got, want)
	}
}

// expectNothingOfLastTransaction waits until no Kafka transaction is open, too.
func (r *rig) expectNothingOfLastTransaction() {
	r.Helper()
	r.awaitOpenTransaction(false)
	if got, want := runs(r.published()), runs(slices.Concat(r.committed[:len(r.committed)-1]...)); got != want {
		r.Fatalf("the topic has the rows %s, want %s", got, want)
	}
}

// runs writes 1, 2, 3, 2 as [1-3 2].
func runs(ids []int) string {
	var parts []string
	for i := 0; i < len(ids); i++ {
		first := ids[i]
		for i+1 < len(ids) && ids[i+1] == ids[i]+1 {
			i++
		}
		if parts = append(parts, fmt.Sprint(first)); ids[i] != first {
			parts[len(parts)-1] += fmt.Sprint("-", ids[i])
		}
	}
	return fmt.Sprint(parts)
}

// ends returns the end of the table's topic, and where a consumer must stop if it
// reads committed.
func (r *rig) ends() (written, stable int64) {
	r.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(r.kafka.BootstrapServers()))
	r.Must(err)
	defer client.Close()
	// In this order, a transaction that ends in between does not look open.
	all, err := kadm.NewClient(client).ListEndOffsets(r.Context(), r.topic())
	r.Must(err)
	end, _ := all.Lookup(r.topic(), 0)
	return end.Offset, r.kafka.Count(r, r.topic())
}

func (r *rig) awaitOpenTransaction(open bool) {
	r.Helper()
	testbed.Eventually(r, func() error {
		if written, stable := r.ends(); stable < written != open {
			return fmt.Errorf("the topic ends at %d and is stable up to %d; want an open transaction: %t", written, stable, open)
		}
		return nil
	})
}

// kafkaTransactions gives the last row of each one in the table's topic. Markers
// leave gaps between the offsets of records.
func (r *rig) kafkaTransactions() (lastRows []int) {
	r.Helper()
	records := r.kafka.Read(r, r.topic())
	for i, record := range records {
		if i+1 == len(records) || records[i+1].Offset != record.Offset+1 {
			lastRows = append(lastRows, r.idOf(record))
		}
	}
	return lastRows
}

func (r *rig) openTrail(toEnd bool) *trail.Consumer {
	r.Helper()
	consumer, err := trail.Open(r.Context(), trail.Config{
		Source: r.db.Name, Topic: r.config["trail.topic"], FromBeginning: true, ToEnd: toEnd,
		Client: []kgo.Opt{kgo.SeedBrokers(r.kafka.BootstrapServers())},
	})
	r.Must(err)
	return consumer
}

// readTrail describes each transaction that the consistent consumer yields now, as
// in "new epoch load [1-3]".
func (r *rig) readTrail() (transactions []string) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), testbed.Patience)
	defer cancel()
	consumer := r.openTrail(true)
	defer consumer.Close()
	for {
		tx, err := consumer.Next(ctx)
		if errors.Is(err, io.EOF) {
			return transactions
		}
		r.Must(err)
		var ids []int
		for change, err := range tx.Changes(ctx) {
			r.Must(err)
			for _, record := range change.Records {
				ids = append(ids, r.idOf(record))
			}
		}
		text := runs(ids)
		if tx.Load {
			text = "load " + text
		}
		if tx.NewEpoch {
			text = "new epoch " + text
		}
		transactions = append(transactions, text)
	}
}

// expectTrail waits for the last of the transactions, and compares them all.
func (r *rig) expectTrail(want ...string) {
	r.Helper()
	var got []string
	testbed.Eventually(r, func() error {
		if got = r.readTrail(); len(got) < len(want) {
			return fmt.Errorf("the trail gives %q, want %q", got, want)
		}
		return nil
	})
	if !slices.Equal(got, want) {
		r.Fatalf("the trail gives %q, want %q", got, want)
	}
}

// expectWholeTrail holds the trail to every source transaction, in one epoch.
func (r *rig) expectWholeTrail() {
	r.Helper()
	want := []string{"load [1]"}
	for _, ids := range r.committed[1:] {
		want = append(want, runs(ids))
	}
	r.expectTrail(want...)
}

// expectAllOnce adds a last transaction, behind which any repeat would show.
func (r *rig) expectAllOnce() {
	r.Helper()
	r.insert(1)
	r.expectEachRowOnce()
	r.expectWholeTrail()
}

func (r *rig) awaitTopic(name string, exists bool) {
	r.Helper()
	testbed.Eventually(r, func() error {
		if slices.Contains(r.kafka.Topics(r), name) != exists {
			return fmt.Errorf("want topic %s to exist: %t", name, exists)
		}
		return nil
	})
}

func (r *rig) awaitTopicSetting(topic, key, want string) {
	r.Helper()
	admin := r.kafka.Admin(r)
	testbed.Eventually(r, func() error {
		described, err := admin.DescribeTopicConfigs(r.Context(), topic)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(described[0].Configs, func(c kadm.Config) bool { return c.Key == key && c.MaybeValue() == want }) {
			return fmt.Errorf("topic %s lacks %s=%s", topic, key, want)
		}
		return nil
	})
}

func (r *rig) setTopicSetting(topic, key, value string) {
	r.Helper()
	_, err := r.kafka.Admin(r).AlterTopicConfigs(r.Context(), []kadm.AlterConfig{{Name: key, Value: &value}}, topic)
	r.Must(err)
	r.awaitTopicSetting(topic, key, value)
}
