package wasm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/tetratelabs/wazero/api"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/wasm/abi"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
)

// largestInput keeps one huge row from holding its size for good.
const largestInput = 4 << 20

// A session speaks the module interface to a sandbox.
type session struct {
	sandbox *sandbox
	release func()
	process api.Function
	broken  bool

	input []byte
	// The module's buffer for input.
	address, room uint32

	schemas schemas
	decoder decoder
}

// A refusal is an error that a module has returned in good order.
type refusal struct{ setting, message string }

func (r *refusal) Error() string {
	if r.setting == "" {
		return r.message
	}
	return "processor." + r.setting + ": " + r.message
}

func (s *session) start(settings []connect.Member[string]) error {
	module := s.sandbox.module
	s.decoder.schemas, s.process = &s.schemas, module.ExportedFunction(exportProcess)
	for _, name := range []string{exportPrelude, exportInitialize} {
		if f := module.ExportedFunction(name); f != nil {
			if _, err := s.sandbox.call(f, 0); err != nil {
				return err
			}
		}
	}
	s.input = abi.AppendU32(nil, uint32(len(settings)))
	for _, setting := range settings {
		s.input = abi.AppendText(abi.AppendText(s.input, setting.Key), setting.Value)
	}
	_, err := s.exchange(module.ExportedFunction(exportStart))
	return err
}

func (s *session) Process(op *connect.Operation) ([]connect.Record, error) {
	if cap(s.input) > largestInput {
		s.input = nil
	}
	s.input = s.schemas.appendOperation(s.input[:0], op)
	reply, err := s.exchange(s.process)
	if err != nil {
		return nil, err
	}
	records, err := s.decoder.decode(reply)
	if err != nil {
		return nil, s.nonsense(err)
	}
	return records, nil
}

func (s *session) Close() (err error) {
	defer s.release()
	defer s.sandbox.close()
	if s.input = nil; !s.broken && s.sandbox.ctx.Err() == nil {
		_, err = s.exchange(s.sandbox.module.ExportedFunction(exportEnd))
	}
	return err
}

// exchange hands the input to f. It lends what follows the reply's status, which
// is in the module's memory.
func (s *session) exchange(f api.Function) (string, error) {
	module, size := s.sandbox.module, uint32(min(uint64(len(s.input)), math.MaxInt32))
	if size > s.room {
		s.room = size + min(size/2, pageSize)
		address, err := s.sandbox.call(module.ExportedFunction(exportBuffer), s.room)
		if err != nil {
			return "", s.fault(err)
		}
		s.address = uint32(address)
	}
	if !module.Memory().Write(s.address, s.input) {
		return "", s.fault(fmt.Errorf("the module gave a buffer outside its memory, for an input of %d bytes", len(s.input)))
	}
	place, err := s.sandbox.call(f, size)
	if err != nil {
		return "", s.fault(err)
	}
	reply, ok := module.Memory().Read(uint32(place>>32), uint32(place))
	if !ok {
		return "", s.nonsense(errors.New("it lies outside the module's memory"))
	}
	r := abi.Reader{Rest: envelope.Bytes(reply).Text()}
	switch status := r.Byte(); status {
	case abi.Done:
	case abi.Failed:
		err = &refusal{printable(r.Text()), printable(r.Text())}
	default:
		return "", s.nonsense(fmt.Errorf("its status is %d", status))
	}
	if r.Short {
		return "", s.nonsense(errShort)
	}
	return r.Rest, err
}

func (s *session) nonsense(err error) error {
	return s.fault(fmt.Errorf("the module's reply makes no sense: %w", err))
}

func (s *session) fault(err error) error {
	s.broken = true
	return &connect.FatalError{Err: err}
}

// sessionKey finds the session in the context of a call.
type sessionKey struct{}

// describeSchema is the function that a module may import. It returns the size of
// a schema's JSON, which it writes if there is room.
func describeSchema(ctx context.Context, m api.Module, number, address, room uint32) uint32 {
	schema := ctx.Value(sessionKey{}).(*session).schemas.find(number)
	if schema == nil {
		return 0
	}
	// The converter writes a schema only before a value, here a list of none.
	encode, err := jsonenc.Plan(envelope.Schema{Type: envelope.TypeArray, Elem: schema}.Intern(), jsonenc.Options{Schemas: true})
	if err != nil {
		return 0
	}
	text, _ := encode([]byte{}, envelope.List(nil)) // an empty list always fits
	text = bytes.TrimSuffix(bytes.TrimPrefix(text, []byte(`{"schema":{"type":"array","items":`)), []byte(`,"optional":false},"payload":[]}`))
	if len(text) <= int(room) && !m.Memory().Write(address, text) {
		return 0
	}
	return uint32(len(text))
}
