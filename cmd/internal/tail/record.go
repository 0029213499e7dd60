package tail

import (
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// AppendUnsent appends a line of JSON for a record that the event of the given
// number has become. Its partition is null if its key decides.
func AppendUnsent(b []byte, event int, r *kgo.Record) []byte {
	b = strconv.AppendInt(append(b, `{"event":`...), int64(event), 10)
	if b = append(appendString(append(b, `,"topic":`...), r.Topic), `,"partition":`...); r.Partition < 0 {
		b = append(b, "null"...)
	} else {
		b = strconv.AppendInt(b, int64(r.Partition), 10)
	}
	return append(appendHeaders(appendMember(appendMember(b, "key", r.Key), "value", r.Value), r.Headers), "}\n"...)
}
