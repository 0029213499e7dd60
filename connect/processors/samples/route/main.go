// Route sends each change to a topic named after the value of one of its columns:
// with processor.column=region, a row of shop.public.orders whose region is "eu"
// goes to shop.public.orders.eu. The records are otherwise Debezium's.
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o route.wasm
package main

import (
	"errors"

	"github.com/spoorcdc/spoor/connect/processors/sdk"
)

func init() { sdk.Register(start) }

func main() {}

func start(settings sdk.Settings) (sdk.Session, error) {
	return router{settings["column"]}, settings.Require("column")
}

type router struct{ column string }

func (r router) Process(op *sdk.Operation) ([]sdk.Record, error) {
	if op.Kind == sdk.OpTruncate || op.Kind == sdk.OpMessage {
		return op.Default, nil
	}
	row := op.After
	if op.Kind == sdk.OpDelete {
		row = op.Before
	}
	topic, err := r.topicOf(op, row)
	if err != nil {
		return nil, err
	}
	records := op.Default
	for i := range records {
		records[i].Topic = topic
	}
	// A row that has moved must not live on in its former topic.
	if former, err := r.topicOf(op, op.Before); op.Kind == sdk.OpUpdate && err == nil && former != topic {
		key := op.OldKey
		if key.IsNull() {
			key = op.Key
		}
		records = append([]sdk.Record{{Topic: former, Key: key}}, records...)
	}
	return records, nil
}

// topicOf keeps the usual topic for a null, and for a table with no such column.
func (r router) topicOf(op *sdk.Operation, row sdk.Value) (string, error) {
	switch value := row.Field(r.column); {
	case row.IsNull() || value.IsAbsent() || value.IsUnchanged():
		return "", errors.New("the log lacks column " + r.column + " of this row; set REPLICA IDENTITY FULL on " + op.Table)
	case value.IsNull():
		return op.Topic, nil
	case value.Kind() != sdk.KindText:
		return "", errors.New("column " + r.column + " of " + op.Table + " is no text")
	default:
		return op.Topic + "." + legal(value.Text()), nil
	}
}

// legal replaces what a topic's name may not hold.
func legal(text string) string {
	name := []byte(text)
	for i, c := range name {
		if c != '-' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z') {
			name[i] = '_'
		}
	}
	return string(name)
}

func (router) Close() error { return nil }
