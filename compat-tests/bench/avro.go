package main

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"math/big"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/standin"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connect/registry"
)

// avro sets the Avro converter against JSON without schemas. Debezium has no part: Confluent's
// converter is not on Maven Central, and Apicurio's needs a registry of its own kind.
func (b *bench) avro(t testbed.T, w workload) {
	plain := b.armsAmong(spoorArm)
	if len(plain) == 0 {
		return
	}
	url := standin.StartRegistry(t).URL
	decoder, err := registry.NewDecoder(map[string]string{"schema.registry.url": url})
	if err != nil {
		t.Fatalf("%v", err)
	}
	avro := arm{name: "avro", tuning: settings{}, asJSON: func(r *kgo.Record) {
		if err := decoder.Record(context.Background(), r); err != nil {
			t.Fatalf("%v", err)
		}
		r.Value = amountInBase64(r.Value)
	}}
	for _, part := range []string{"key.converter", "value.converter"} {
		avro.tuning[part], avro.tuning[part+".schema.registry.url"] = "io.confluent.connect.avro.AvroConverter", url
	}
	results := b.measure(t, w, append([]arm{avro}, plain...))
	fmt.Println("Avro's rate to JSON's:", rateColumn.verdict(rateColumn.advantage(results[avro.name], results[spoorArm]), 1))
}

// amountInBase64 gives the one decimal of a row the form that the checker expects.
func amountInBase64(value []byte) []byte {
	before, rest, _ := bytes.Cut(value, []byte(`"amount":`))
	number, after, _ := bytes.Cut(rest, []byte(","))
	cents, ok := new(big.Int).SetString(string(bytes.Replace(number, []byte("."), nil, 1)), 10)
	if !ok {
		return value
	}
	unscaled := cents.FillBytes(make([]byte, cents.BitLen()/8+1))
	return fmt.Appendf(nil, `%s"amount":"%s",%s`, before, base64.StdEncoding.EncodeToString(unscaled), after)
}
