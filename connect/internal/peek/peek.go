// Package peek reads the newest of what a connector has published, for people to look
// at: transactions through the trail, and DDL. Each reading is bounded in bytes, opens
// its own connections, and stores nothing.
package peek

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// replyBytes is about the most that one reading gives.
const replyBytes = 2 << 20

// A Decoder turns a key or a value into JSON. If it is nil, they are taken as they are.
type Decoder func(ctx context.Context, data []byte, headers []kgo.RecordHeader) ([]byte, error)

func (d Decoder) apply(ctx context.Context, data []byte, headers []kgo.RecordHeader) ([]byte, error) {
	if d == nil || data == nil {
		return data, nil
	}
	return d(ctx, data, headers)
}

// Unavailable says why there is nothing to show.
type Unavailable struct {
	Cause string `json:"cause"`
	Cure  string `json:"cure"`
}

// shorten returns at most limit bytes, which hold on to no others.
func shorten(text string, limit int) (_ string, cut bool) {
	if len(text) <= limit {
		return text, false
	}
	return strings.Clone(strings.ToValidUTF8(text[:limit], "")), true
}
