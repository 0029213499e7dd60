package tail

import (
	"encoding/base64"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/offsets/trail"
)

// JSON is one object a line. The bookmark comes last, so that a line which has
// been cut short has none.
var JSON = Layout{beginJSON, changeJSON, endJSON}

const timeLayout = "2006-01-02T15:04:05.000000Z"

func beginJSON(b []byte, t *trail.Transaction) []byte {
	if b = append(b, `{"position":`...); t.Position == "" {
		b = append(b, "null"...)
	} else {
		b = appendString(b, t.Position)
	}
	b = t.Time.UTC().AppendFormat(append(b, `,"time":"`...), timeLayout)
	b = strconv.AppendInt(append(b, `","epoch":`...), t.Epoch, 10)
	b = strconv.AppendBool(append(b, `,"new_epoch":`...), t.NewEpoch)
	b = strconv.AppendBool(append(b, `,"load":`...), t.Load)
	return append(b, `,"changes":[`...)
}

// changeJSON gives each record an element. Those of one change share their seq.
func changeJSON(b []byte, c trail.Change, sofar tally) []byte {
	for i, r := range c.Records {
		if sofar.records+i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(append(b, `{"seq":`...), int64(sofar.changes+1), 10)
		b = appendString(append(b, `,"table":`...), c.Table)
		b = appendString(append(b, `,"op":`...), c.Op)
		b = appendString(append(b, `,"topic":`...), r.Topic)
		b = strconv.AppendInt(append(b, `,"partition":`...), int64(r.Partition), 10)
		b = strconv.AppendInt(append(b, `,"offset":`...), r.Offset, 10)
		b = appendMember(appendMember(b, "key", r.Key), "value", r.Value)
		b = append(appendHeaders(b, r.Headers), '}')
	}
	return b
}

func endJSON(b []byte, t *trail.Transaction, _ tally) []byte {
	return append(appendString(append(b, `],"bookmark":`...), string(t.Bookmark)), "}\n"...)
}

func appendHeaders(b []byte, headers []kgo.RecordHeader) []byte {
	b = append(b, `,"headers":[`...)
	for i, h := range headers {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(appendMember(appendString(append(b, `{"name":`...), h.Key), "value", h.Value), '}')
	}
	return append(b, ']')
}

// appendMember embeds JSON. Other bytes become a string, and a second member
// says how, since JSON can be a string too.
func appendMember(b []byte, name string, data []byte) []byte {
	b = append(append(append(b, `,"`...), name...), `":`...)
	encoding := "text"
	switch kindOf(data) {
	case null:
		return append(b, "null"...)
	case jsonText:
		return appendJSON(b, data)
	case plainText:
		b = appendString(b, string(data))
	case binary:
		b, encoding = append(base64.StdEncoding.AppendEncode(append(b, '"'), data), '"'), "base64"
	}
	return appendString(append(append(append(b, `,"`...), name...), `_encoding":`...), encoding)
}
