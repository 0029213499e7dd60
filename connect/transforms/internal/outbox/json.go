package outbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/envelope"
)

// An object is a JSON object that keeps the order of its members. Other values
// are as package json gives them, with numbers as json.Number.
type object struct {
	keys    []string
	members map[string]any
}

// deepest is Jackson's limit too.
const deepest = 1000

var errNotJSON = errors.New("it is not a JSON object")

func parseJSON(text string) (any, error) {
	if !strings.HasPrefix(text, "{") || !json.Valid(envelope.String(text).Bytes()) {
		return nil, errNotJSON
	}
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	return parseValue(d, 0)
}

// parseValue reads valid JSON. Of two members with one name, the first gives
// the place and the last the value.
func parseValue(d *json.Decoder, depth int) (any, error) {
	token, err := d.Token()
	opening, nests := token.(json.Delim)
	switch {
	case err != nil:
		return nil, errNotJSON // its own message would quote the text
	case !nests:
		return token, nil
	case depth == deepest:
		return nil, fmt.Errorf("it is more than %d levels deep", deepest)
	}
	items := []any{}
	for d.More() {
		item, err := parseValue(d, depth+1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := d.Token(); err != nil {
		return nil, errNotJSON
	}
	if opening == '[' {
		return items, nil
	}
	o := object{members: make(map[string]any, len(items)/2)}
	for pair := range slices.Chunk(items, 2) {
		key, _ := pair[0].(string)
		if _, seen := o.members[key]; !seen {
			o.keys = append(o.keys, key)
		}
		o.members[key] = pair[1]
	}
	return o, nil
}
