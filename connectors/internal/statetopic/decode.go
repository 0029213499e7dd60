// Package statetopic has what the connectors share in keeping the definitions of tables
// in the trail's state topic.
package statetopic

import (
	"encoding/json"
	"fmt"
)

// Decode reads an entry in JSON, and refuses one whose "version" is above newest.
func Decode(key string, value []byte, newest int, into any) error {
	var head struct{ Version int }
	err := json.Unmarshal(value, &head)
	if head.Version > newest {
		return fmt.Errorf("the state topic's %s was written in version %d of its format by a later spoor; upgrade this worker", key, head.Version)
	} else if err == nil {
		err = json.Unmarshal(value, into)
	}
	if err != nil {
		return fmt.Errorf("the state topic's %s cannot be read; check trail.state.topic: %w", key, err)
	}
	return nil
}
