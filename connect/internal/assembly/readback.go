package assembly

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/readback"
	"github.com/spoorcdc/spoor/connect/kafka"
)

// Format returns how to read what the converter under a key, such as "value.converter",
// writes. It has no decoder if that cannot be read.
func (a *Assembly) Format(key string) (class string, format readback.Format, err error) {
	c, cfg, ok := converter[connect.Converter](a, key)
	if !ok {
		return "", format, a.Failure()
	}
	if readable, ok := c.(readback.Converter); ok {
		role := connect.RoleValue
		if key == "key.converter" {
			role = connect.RoleKey
		}
		format, err = readable.ReadBack(cfg, role)
	}
	if format.KeepNull != "" {
		format.KeepNull = key + "." + format.KeepNull
	}
	return c.Info().Class, format, err
}

// Transform returns the plugin under an alias, and its settings.
func (a *Assembly) Transform(alias string) (connect.Transform, map[string]string) {
	keys := Under(fmt.Sprintf("transforms.%s.", alias), a.config)
	plugin, _ := Find[connect.Transform](a.shop.Catalog, keys["type"]) // it was found for the chain
	return plugin, keys
}

// TopicReader returns how to connect in order to read the connector's topics: as its
// consumer, if that has settings of its own and they are for the producer's cluster.
func (a *Assembly) TopicReader() ([]kgo.Opt, error) {
	c, props := consumer, ConnectionKeys(a.clientProperties(consumer))
	if producing := ConnectionKeys(a.clientProperties(producer)); len(props) == 1 || props[bootstrapServers] != producing[bootstrapServers] {
		c, props = producer, producing
	}
	return a.clientOptions(c, kafka.Admin, connectorName.Get(a.Parts.Config)+"-verify", props)
}
