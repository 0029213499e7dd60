package membership

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spoorcdc/spoor/connect/internal/balance"
)

const (
	protocolType = "connect"
	// protocolName is none of Java's. So the coordinator lets in only the kind
	// of worker that came first.
	protocolName = "spoor"
	// version is the newest layout of messages that this worker can follow.
	// Fields may be added without raising it. An assignment is written in the
	// lowest version among the members.
	version = 1

	// The coordinator keeps all messages of a round in one record, of 1 MB by
	// default. So those above plainLimit are compressed.
	plainLimit     = 4 << 10
	largestMessage = 64 << 20
)

type reportMessage struct {
	Version int `json:"version"`
	balance.Report
}

type assignmentMessage struct {
	Version int `json:"version"`
	balance.Assignment
}

func encode(message any) []byte {
	data, _ := json.Marshal(message) // strings, numbers and maps of them cannot fail
	if len(data) <= plainLimit {
		return data
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // nor can a buffer
	w.Close()
	return packed.Bytes()
}

func decode(data []byte, message any) error {
	var r io.Reader = bytes.NewReader(data)
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		unpacked, err := gzip.NewReader(r)
		if err != nil {
			return err
		}
		r = io.LimitReader(unpacked, largestMessage)
	}
	return json.NewDecoder(r).Decode(message)
}

var errUnreadable = errors.New("the group's messages cannot be followed")

func decodeReport(member string, data []byte) (balance.Report, error) {
	var m reportMessage
	if err := decode(data, &m); err != nil {
		// Left out, it could be running what the others would be given.
		return m.Report, fmt.Errorf("%w: member %s has sent: %w; stop that worker", errUnreadable, member, err)
	}
	m.Member = member
	return m.Report, nil
}

func decodeAssignment(data []byte) (balance.Assignment, error) {
	var m assignmentMessage
	if err := decode(data, &m); err != nil {
		return m.Assignment, fmt.Errorf("%w: %w", errUnreadable, err)
	}
	if m.Version < 1 || m.Version > version {
		return m.Assignment, fmt.Errorf("%w: the assignment has version %d, and this worker knows up to %d; upgrade this worker", errUnreadable, m.Version, version)
	}
	return m.Assignment, nil
}
