package converters

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/readback"
	"github.com/spoorcdc/spoor/connect/registry"
)

// ReadBack gives no decoder for any but JsonConverter.
func (c converter) ReadBack(cfg connect.Config, _ connect.Role) (format readback.Format, _ error) {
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

func (avroConverter) ReadBack(cfg connect.Config, role connect.Role) (readback.Format, error) {
	client, err := registry.New(cfg)
	if err != nil {
		return readback.Format{}, err
	}
	return avroFormat(cfg, client, role), nil
}

func (apicurioConverter) ReadBack(cfg connect.Config, role connect.Role) (readback.Format, error) {
	client, err := apicurioClient(cfg)
	if err != nil {
		return readback.Format{}, err
	}
	return avroFormat(cfg, client, role), nil
}

func avroFormat(cfg connect.Config, client *registry.Client, role connect.Role) readback.Format {
	decoder := client.Decoder()
	format := readback.Format{Decode: readback.Avro(client, role), JSON: func(ctx context.Context, data []byte, headers []kgo.RecordHeader) ([]byte, error) {
		return decoder.JSON(ctx, role, data, headers)
	}}
	if !keepNull.Get(cfg) {
		format.KeepNull = keepNull.Name() + "=true"
	}
	return format
}
