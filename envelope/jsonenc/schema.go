package jsonenc

import (
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/envelope"
)

// appendSchema leaves the object open, because a field's name goes last in it.
func (o Options) appendSchema(dst []byte, s *envelope.Schema) ([]byte, error) {
	dst, err := o.appendMembers(appendText(dst, `{"type":`, typeName(s.Type)), s)
	if err != nil {
		return nil, err
	}
	dst = strconv.AppendBool(append(dst, `,"optional":`...), s.Optional)
	if s.Name != "" {
		dst = appendText(dst, `,"name":`, s.Name)
	}
	if s.Version != 0 {
		dst = strconv.AppendInt(append(dst, `,"version":`...), int64(s.Version), 10)
	}
	if s.Doc != "" {
		dst = appendText(dst, `,"doc":`, s.Doc)
	}
	if len(s.Params) > 0 {
		before := `,"parameters":{`
		for _, p := range s.Params {
			dst, before = appendText(appendText(dst, before, p.Name), ":", p.Value), ","
		}
		dst = append(dst, '}')
	}
	if s.Default.IsNull() {
		return dst, nil
	}
	n, err := o.compile(s, "default")
	if err != nil {
		return nil, err
	}
	return n.appendOne(append(dst, `,"default":`...), s.Default)
}

// appendMembers writes the schemas that s contains.
func (o Options) appendMembers(dst []byte, s *envelope.Schema) (_ []byte, err error) {
	switch s.Type {
	case envelope.TypeArray:
		dst, err = o.appendSchema(append(dst, `,"items":`...), s.Elem)
		return append(dst, '}'), err
	case envelope.TypeMap:
		if dst, err = o.appendSchema(append(dst, `,"keys":`...), s.Key); err != nil {
			return nil, err
		}
		dst, err = o.appendSchema(append(dst, `},"values":`...), s.Elem)
		return append(dst, '}'), err
	case envelope.TypeStruct:
		dst = append(dst, `,"fields":[`...)
		for i, f := range s.Fields {
			if i > 0 {
				dst = append(dst, ',')
			}
			if dst, err = o.appendSchema(dst, f.Schema); err != nil {
				return nil, err
			}
			dst = append(appendText(dst, `,"field":`, f.Name), '}')
		}
		return append(dst, ']'), nil
	}
	return dst, nil
}

func typeName(t envelope.Type) string {
	switch t {
	case envelope.TypeFloat32:
		return "float"
	case envelope.TypeFloat64:
		return "double"
	}
	return strings.ToLower(t.String())
}

func appendText(dst []byte, before, text string) []byte {
	return appendString(append(dst, before...), []byte(text))
}
