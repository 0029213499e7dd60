package converters

import (
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/readback"
	"github.com/spoorcdc/spoor/connect/registry"
)

// ReadBack gives no decoder for any but JsonConverter.
func (c converter) ReadBack(cfg connect.Config) (format readback.Format, _ error) {
	if c.settings != jsonSettings {
		return format, nil
	}
	if format.Decode = readback.BareJSON(); schemasEnable.Get(cfg) {
		format.Decode = readback.JSONWithSchemas()
	}
	if replaceNull.Get(cfg) {
		format.KeepNull = replaceNull.Name() + "=false"
	}
	return format, nil
}

func (avroConverter) ReadBack(cfg connect.Config) (readback.Format, error) {
	client, err := registry.New(cfg)
	if err != nil {
		return readback.Format{}, err
	}
	format := readback.Format{Decode: readback.Avro(client), JSON: client.Decoder().JSON}
	if !keepNull.Get(cfg) {
		format.KeepNull = keepNull.Name() + "=true"
	}
	return format, nil
}

func (apicurioConverter) ReadBack(cfg connect.Config) (readback.Format, error) {
	confluent, err := asConfluents(cfg)
	if err != nil {
		return readback.Format{}, err
	}
	return avroConverter{apicurio: true}.ReadBack(confluent)
}
