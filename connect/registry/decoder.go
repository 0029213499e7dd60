package registry

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope/avroenc"
)

// HeadSize is the length of what the wire format puts before a payload: a zero
// byte, and the schema's id in four.
const HeadSize = 5

// Head returns what goes before the payloads of a schema.
func Head(id int) []byte { return binary.BigEndian.AppendUint32([]byte{0}, uint32(id)) }

// ID returns the schema's id, if data has the form of the wire format.
func ID(data []byte) (id int, ok bool) {
	if len(data) < HeadSize || data[0] != 0 {
		return 0, false
	}
	return int(binary.BigEndian.Uint32(data[1:])), true
}

// mostSchemas bounds a decoder's memory.
const mostSchemas = 10_000

// A Decoder turns keys and values in Avro into JSON. It is safe for concurrent use.
type Decoder struct {
	client *Client
	// OnWait, if set before the first use, hears each time that the registry does not answer.
	OnWait func(error)

	mu   sync.Mutex
	byID map[int]func(dst, datum []byte) ([]byte, error)
}

// NewDecoder takes the properties of Confluent's client, such as
// schema.registry.url. It ignores those that [Settings] does not declare.
func NewDecoder(properties map[string]string) (*Decoder, error) {
	cfg, problems := Settings.Parse(properties)
	if err := connect.Failure(problems); err != nil {
		return nil, err
	}
	client, err := New(cfg)
	if err != nil {
		return nil, err
	}
	return client.Decoder(), nil
}

// Decoder returns a new one, which asks this client for schemas.
func (c *Client) Decoder() *Decoder { return &Decoder{client: c} }

// JSON returns data as JsonConverter would have written it, with no schema and with
// decimals as numbers. What is not in the wire format comes back as it is. A registry
// that is away is waited for until ctx is done.
func (d *Decoder) JSON(ctx context.Context, data []byte) ([]byte, error) {
	id, ok := ID(data)
	if !ok {
		return data, nil
	}
	d.mu.Lock()
	decode := d.byID[id]
	d.mu.Unlock()
	var err error
	if decode == nil {
		decode, err = d.await(ctx, id)
	}
	if err == nil {
		data, err = decode(make([]byte, 0, 4*len(data)), data[HeadSize:])
	}
	if err != nil {
		return nil, fmt.Errorf("schema %d: %w", id, err)
	}
	return data, nil
}

func (d *Decoder) await(ctx context.Context, id int) (func(dst, datum []byte) ([]byte, error), error) {
	for pause := 100 * time.Millisecond; ; pause *= 2 {
		definitions, err := d.fetch(ctx, id)
		if err == nil {
			return d.learn(id, definitions)
		}
		transient, ok := errors.AsType[*connect.TransientError](err)
		if !ok {
			return nil, err
		}
		if pause = min(pause, transient.MaxWait); d.OnWait != nil {
			d.OnWait(err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), err)
		}
	}
}

func (d *Decoder) fetch(ctx context.Context, id int) ([]string, error) {
	var schema sr.Schema
	err := d.client.Ask(ctx, func(server *sr.Client) (err error) {
		schema, err = server.SchemaByID(ctx, id)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case schema.Type != sr.TypeAvro:
		return nil, fmt.Errorf("it is in %s, and only Avro can be read", schema.Type)
	}
	return d.client.Definitions(ctx, schema)
}

func (d *Decoder) learn(id int, definitions []string) (func(dst, datum []byte) ([]byte, error), error) {
	decode, err := avroenc.ToJSON(definitions...)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byID == nil || len(d.byID) >= mostSchemas {
		d.byID = map[int]func(dst, datum []byte) ([]byte, error){}
	}
	d.byID[id] = decode
	return decode, err
}
