package standin

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A produceRequest is the API's ProduceRequest, without what needs a schema registry.
// Bytes are in Base64 there, as they are in encoding/json.
type produceRequest struct {
	Partition *int32     `json:"partition_id"`
	Timestamp *time.Time `json:"timestamp"`
	Headers   []struct {
		Name  *string `json:"name"`
		Value []byte  `json:"value"`
	} `json:"headers"`
	Key   *produceData `json:"key"`
	Value *produceData `json:"value"`
}

type produceData struct {
	Type string `json:"type"`
	Data []byte `json:"data"`
}

// parseRecords reads a stream of objects. It also refuses a record that leaves its
// partition or its time to the proxy, which the API allows.
func parseRecords(topic string, body []byte) (records []*kgo.Record, err error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	for len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 || len(records) == 0 {
		var req produceRequest
		if err := decoder.Decode(&req); err != nil {
			return nil, err
		}
		if req.Partition == nil || *req.Partition < 0 || req.Timestamp == nil {
			return nil, errors.New("a record lacks its partition or its timestamp")
		}
		r := &kgo.Record{Topic: topic, Partition: *req.Partition, Timestamp: *req.Timestamp}
		for field, data := range map[*[]byte]*produceData{&r.Key: req.Key, &r.Value: req.Value} {
			if data == nil {
				continue
			}
			if data.Type != "BINARY" {
				return nil, errors.New("a key or a value is not BINARY")
			}
			*field = data.Data
		}
		for _, h := range req.Headers {
			if h.Name == nil {
				return nil, errors.New("a header has no name")
			}
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: *h.Name, Value: h.Value})
		}
		records = append(records, r)
	}
	return records, nil
}
