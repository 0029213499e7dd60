package registry

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope/avroenc"
)

// mostSchemas bounds a decoder's memory.
const mostSchemas = 10_000

// A Decoder turns keys and values in Avro into JSON. It is safe for concurrent use.
type Decoder struct {
	client *Client
	// OnWait, if set before the first use, hears each time that the registry does not answer.
	OnWait func(error)

	mu    sync.Mutex
	byRef map[Ref]func(dst, datum []byte) ([]byte, error)
}

// NewDecoder takes the properties of Confluent's client, such as schema.registry.url, and
// those of [ApicurioSettings] if that URL is of Apicurio's own API. It ignores others.
func NewDecoder(properties map[string]string) (*Decoder, error) {
	cfg, problems := Settings.Parse(properties)
	wire, more := ApicurioSettings.Parse(properties)
	if err := connect.Failure(append(problems, more...)); err != nil {
		return nil, err
	}
	client, err := New(cfg)
	if err == nil && ApicurioVersion(urls.Get(cfg)[0]) != "" {
		client, err = NewApicurio(cfg, wire)
	}
	if err != nil {
		return nil, err
	}
	return client.Decoder(), nil
}

// Decoder returns a new one, which asks this client for schemas.
func (c *Client) Decoder() *Decoder { return &Decoder{client: c} }

// Record replaces the key and the value of r with their [Decoder.JSON].
func (d *Decoder) Record(ctx context.Context, r *kgo.Record) error {
	key, keyErr := d.JSON(ctx, connect.RoleKey, r.Key, r.Headers)
	if keyErr != nil {
		return keyErr
	}
	value, err := d.JSON(ctx, connect.RoleValue, r.Value, r.Headers)
	if err == nil {
		r.Key, r.Value = key, value
	}
	return err
}

// JSON returns data as JsonConverter would have written it, with no schema and with
// decimals as numbers. What is in no wire format comes back as it is. A registry
// that is away is waited for until ctx is done.
func (d *Decoder) JSON(ctx context.Context, role connect.Role, data []byte, headers []kgo.RecordHeader) ([]byte, error) {
	ref, datum, err := d.client.Split(role, data, headers)
	if data == nil || errors.Is(err, errUnnamed) {
		return data, nil
	} else if err != nil {
		return nil, err
	}
	d.mu.Lock()
	decode := d.byRef[ref]
	d.mu.Unlock()
	if decode == nil {
		decode, err = d.await(ctx, ref)
	}
	if err == nil {
		data, err = decode(make([]byte, 0, 4*len(data)), datum)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	return data, nil
}

func (d *Decoder) await(ctx context.Context, ref Ref) (func(dst, datum []byte) ([]byte, error), error) {
	for pause := 100 * time.Millisecond; ; pause *= 2 {
		definitions, err := d.client.Fetch(ctx, ref)
		if err == nil {
			return d.learn(ref, definitions)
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

func (d *Decoder) learn(ref Ref, definitions []string) (func(dst, datum []byte) ([]byte, error), error) {
	decode, err := avroenc.ToJSON(ref.Encoding, definitions...)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byRef == nil || len(d.byRef) >= mostSchemas {
		d.byRef = map[Ref]func(dst, datum []byte) ([]byte, error){}
	}
	d.byRef[ref] = decode
	return decode, err
}
