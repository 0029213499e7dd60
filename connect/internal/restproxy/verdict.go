package restproxy

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

type verdict int

const (
	// again is for a failure that may pass, and for an unknown outcome.
	again verdict = iota
	written
	// unfit is a fault of the record, if it was sent alone.
	unfit
	// refused is any other definite no. Skipping could lose every record.
	refused
)

// kafkaError is the code of all that Kafka's producer does not try again.
const kafkaError = 50002

// The proxy gives a fault of the record the same code as one of the topic or of its
// producer, so only Kafka's words tell them apart. With any others, nothing is skipped.
var (
	wordsOfSize    = []string{"larger than"}
	wordsOfContent = []string{"without key", "failed the validation", "have been rejected", "is out of range", "out of acceptable range"}
)

// status is the HTTP status with which a code of five digits begins.
func (r *report) status() int {
	if r.Code >= 10000 {
		return r.Code / 100
	}
	return r.Code
}

func (r *report) says(words []string) bool {
	return (r.Code == kafkaError || r.status() == http.StatusBadRequest) &&
		slices.ContainsFunc(words, func(w string) bool { return strings.Contains(r.Message, w) })
}

func (r *report) isTooLarge() bool {
	return r.status() == http.StatusRequestEntityTooLarge || r.says(wordsOfSize)
}

const unknownToItsBroker = 40403 // as a topic is just after its creation

func (r *report) verdict() verdict {
	switch status := r.status(); {
	case r.Code == http.StatusOK:
		return written
	case r.isTooLarge() || r.says(wordsOfContent):
		return unfit
	case r.Code == kafkaError:
		return refused
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, r.Code == unknownToItsBroker:
		return again
	}
	return refused
}

func (r *report) failure() error {
	cure := ""
	switch status := r.status(); {
	case r.isTooLarge():
		cure = "; raise the proxy's limits, such as producer.max.request.size, and the topic's max.message.bytes, or leave the large column out"
	case r.says(wordsOfContent):
		cure = "; a compacted topic needs a key, and a topic may limit timestamps"
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		cure = "; check the " + prefix + "basic.auth.* or " + prefix + "bearer.auth.* settings, and that the user may describe the cluster and write to the topic"
	case status == http.StatusNotFound || status/100 == 3:
		cure = "; check that " + URL.Name() + " ends before /v3, and that the proxy serves the same cluster as the connector's producer"
	}
	return fmt.Errorf("it answers %d %.300q%s", r.Code, r.Message, cure)
}

// checkPlace is for a record that was written. The trail will point to that place.
func (r *report) checkPlace(of *kgo.Record) error {
	switch {
	case r.Offset < 0:
		return fmt.Errorf("the REST proxy reports no offset in topic %s, so the record is not confirmed; set producer.acks=all on the proxy", of.Topic)
	case r.Partition != of.Partition:
		return fmt.Errorf("the REST proxy reports partition %d of topic %s for a record of partition %d; check what stands between the worker and the proxy", r.Partition, of.Topic, of.Partition)
	}
	return nil
}
