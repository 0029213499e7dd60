// Probe is a module that does what its setting "do" says.
package main

import (
	"net"
	"os"
	"strconv"

	"github.com/spoorcdc/spoor/connect/processors/sdk"
)

func init() { sdk.Register(start) }

func main() {}

var hoard [][]byte

func start(settings sdk.Settings) (sdk.Session, error) {
	return sdk.SessionFunc(func(op *sdk.Operation) ([]sdk.Record, error) {
		var err error
		switch settings["do"] {
		case "panic":
			panic("a bad mood")
		case "loop":
			for {
			}
		case "hoard":
			for {
				hoard = append(hoard, make([]byte, 1<<20))
			}
		case "read":
			_, err = os.ReadFile(settings["file"])
		case "dial":
			_, err = net.Dial("tcp", settings["address"])
		}
		facts := op.Table + " " + op.TransactionID + " " + op.User + " " + strconv.FormatUint(op.Position.Low, 10) + " " + strconv.Itoa(len(os.Environ()))
		value := op.After.With("id", sdk.Int(op.After.Field("id").Int()+1)).With("half", sdk.Float(0.5)).With("yes", sdk.Bool(true))
		return []sdk.Record{{Topic: "t", Key: sdk.Raw([]byte(op.Key.Field("id").Schema())), Value: value, Headers: []sdk.Field{{Name: "facts", Value: sdk.Text(facts)}}}}, err
	}), nil
}
