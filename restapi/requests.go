package restapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
)

// maxBody keeps a configuration below the size of record that Kafka takes by
// default, with room for a task's keys.
const maxBody = 900 << 10

// maxDepth is far beyond what any route takes.
const maxDepth = 32

var byteOrderMark = []byte("\uFEFF")

const bodyKey = "body"

// rawBody keeps what it reads, for forwarding and for another try.
func rawBody(c echo.Context, limit int64) ([]byte, error) {
	if data, ok := c.Get(bodyKey).([]byte); ok {
		return data, nil
	}
	data, err := io.ReadAll(http.MaxBytesReader(c.Response(), c.Request().Body, limit))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, echo.NewHTTPError(http.StatusRequestEntityTooLarge, fmt.Sprintf("The request's body is larger than %d KiB.", limit>>10))
	}
	if err != nil {
		return nil, badRequest("Cannot read the request's body: %v", err)
	}
	c.Set(bodyKey, data)
	return data, nil
}

// readBody decodes the request's JSON into v.
func readBody(c echo.Context, v any) error {
	r := c.Request()
	if header := r.Header.Get(echo.HeaderContentType); header != "" {
		if mediaType, _, _ := mime.ParseMediaType(header); mediaType != echo.MIMEApplicationJSON {
			return echo.ErrUnsupportedMediaType
		}
	}
	data, err := rawBody(c, maxBody)
	if err != nil {
		return err
	}
	if err := decode(data, v); err != nil {
		return badRequest("Cannot read the request's body: %v", err)
	}
	return nil
}

// decode reads one JSON object that has no field which v lacks.
func decode(data []byte, v any) error {
	data = bytes.TrimPrefix(data, byteOrderMark)
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return errors.New("expected a JSON object")
	}
	if isTooDeep(data) {
		return fmt.Errorf("it is nested more than %d levels deep", maxDepth)
	}
	var raw json.RawMessage
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &raw)); ok {
		return fmt.Errorf("malformed JSON in line %d: %w", 1+bytes.Count(data[:bad.Offset], []byte("\n")), bad)
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(v)
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("field %q cannot be a JSON %s", bad.Field, bad.Value)
	}
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

func isTooDeep(data []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for depth := 0; depth <= maxDepth; {
		switch token, err := decoder.Token(); {
		case err != nil:
			return false
		case token == json.Delim('{'), token == json.Delim('['):
			depth++
		case token == json.Delim('}'), token == json.Delim(']'):
			depth--
		}
	}
	return true
}

// A patch is settings as users write them: numbers and booleans stand for their
// text, and null is nil.
type patch map[string]*string

func (p *patch) UnmarshalJSON(data []byte) error {
	var raw map[string]json.RawMessage
	if json.Unmarshal(data, &raw) != nil {
		return errors.New("a configuration must be a JSON object")
	}
	if raw != nil {
		*p = patch{}
	}
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		var text *string
		switch value := raw[key]; value[0] {
		case '{', '[':
			return fmt.Errorf("the value of %q must be a string, a number or a boolean", key)
		case '"', 'n':
			if err := json.Unmarshal(value, &text); err != nil {
				return err
			}
		default:
			text = new(string(value))
		}
		(*p)[key] = text
	}
	return nil
}

// config returns the settings, none of which may be null.
func (p patch) config() (map[string]string, error) {
	config := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(p)) {
		if p[key] == nil {
			return nil, fmt.Errorf("the value of %q is null; leave the key out instead", key)
		}
		config[key] = *p[key]
	}
	return config, nil
}

func readConfig(c echo.Context) (map[string]string, error) {
	var p patch
	if err := readBody(c, &p); err != nil {
		return nil, err
	}
	config, err := p.config()
	if err != nil {
		return nil, badRequest("Cannot read the request's body: %v", err)
	}
	return config, nil
}

// flag reads a query parameter as Java does: anything but "true" is false.
func flag(c echo.Context, name string) bool { return strings.EqualFold(c.QueryParam(name), "true") }

// name returns the connector, plugin or logger of the path.
func name(c echo.Context) string {
	name, _ := url.PathUnescape(c.Param("name")) // net/http has refused bad escapes
	return name
}
