// Fanout writes each change to two topics: Debezium's records to the usual one,
// and a short notice to partition 0 of processor.topic, where those of all tables
// are in the source's order.
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o fanout.wasm
package main

import "github.com/spoorcdc/spoor/connect/processors/sdk"

func init() { sdk.Register(start) }

func main() {}

func start(settings sdk.Settings) (sdk.Session, error) {
	return sdk.SessionFunc(func(op *sdk.Operation) ([]sdk.Record, error) {
		return append(op.Default, sdk.Record{
			Topic: settings["topic"], Partition: 0, Pinned: true,
			Key: sdk.Raw([]byte(op.Table)),
			Value: sdk.Struct(
				sdk.Field{Name: "op", Value: sdk.Text(string(op.Kind))},
				sdk.Field{Name: "key", Value: op.Key},
				sdk.Field{Name: "committed_us", Value: sdk.Int(op.CommitMicros)},
			),
			Headers: []sdk.Field{{Name: "transaction", Value: sdk.Text(op.TransactionID)}},
		}), nil
	}), settings.Require("topic")
}
