// Redact drops personal data: it writes each row flat, without the columns that
// processor.columns lists, and a tombstone for each key that is gone.
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o redact.wasm
package main

import (
	"errors"
	"strings"

	"github.com/spoorcdc/spoor/connect/processors/sdk"
)

func init() { sdk.Register(start) }

func main() {}

func start(settings sdk.Settings) (sdk.Session, error) {
	personal := strings.Split(settings["columns"], ",")
	for i := range personal {
		personal[i] = strings.TrimSpace(personal[i])
	}
	return sdk.SessionFunc(func(op *sdk.Operation) (records []sdk.Record, err error) {
		if op.Kind == sdk.OpTruncate || op.Kind == sdk.OpMessage {
			return nil, nil
		}
		if op.Key.Without(personal...) != op.Key {
			return nil, errors.New("the key of " + op.Table + " holds personal data; name another in message.key.columns")
		}
		if !op.OldKey.IsNull() {
			records = append(records, sdk.Record{Topic: op.Topic, Key: op.OldKey})
		}
		// After a delete the image is null, which makes a tombstone.
		return append(records, sdk.Record{Topic: op.Topic, Key: op.Key, Value: op.After.Without(personal...)}), nil
	}), settings.Require("columns")
}
