package converters

import (
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/textenc"
)

var (
	stringSettings = baseSettings()
	encoding       = connect.Declare(stringSettings, "converter.encoding", connect.String, parseCharset).Default("UTF-8").
			Doc("The character set: " + charsetNames + ". A character that it lacks becomes `?`.")
)

func configureString(cfg connect.Config) planner {
	target := encoding.Get(cfg)
	if target.appendRune == nil {
		return textenc.PlanToString
	}
	return func(schema *envelope.Schema) (envelope.Encoder, error) {
		encode, err := textenc.PlanToString(schema)
		if err != nil {
			return nil, err
		}
		return func(dst []byte, v envelope.Value) ([]byte, error) {
			withText, err := encode(dst, v)
			if err != nil || withText == nil {
				return nil, err
			}
			return target.reencode(withText, len(dst)), nil
		}, nil
	}
}
