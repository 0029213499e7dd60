package tds

import (
	"github.com/spoorcdc/spoor/compat-tests/internal/tds/engine"
	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

const (
	returnStatusToken = 0x79
	columnsToken      = 0x81
	errorToken        = 0xAA
	returnValueToken  = 0xAC
	loginAckToken     = 0xAD
	rowToken          = 0xD1
	envChangeToken    = 0xE3
	doneToken         = 0xFD
	doneProcToken     = 0xFE
	doneInProcToken   = 0xFF

	doneMore, doneError, doneCount, doneAttention = 0x01, 0x02, 0x10, 0x20

	envDatabase, envPacketSize, envCollation, envBegin, envCommit, envRollback, envReset = 1, 4, 7, 8, 9, 10, 18
)

// A reply is a stream of tokens.
type reply struct{ data []byte }

func (r *reply) sized(token byte, body []byte) {
	r.data = append(le.AppendUint16(append(r.data, token), uint16(len(body))), body...)
}

func (r *reply) done(token byte, status uint16, count int) {
	r.data = le.AppendUint64(le.AppendUint16(le.AppendUint16(append(r.data, token), status), 0), uint64(count))
}

func (r *reply) database(name string) {
	r.sized(envChangeToken, append(sqltype.AppendName([]byte{envDatabase}, name), 0))
}

func (r *reply) failure(e *sqltype.Error) {
	const state, class, line = 1, 16, 1
	body := sqltype.AppendMessage(append(le.AppendUint32(nil, uint32(e.Number)), state, class), e.Message)
	r.sized(errorToken, le.AppendUint32(append(sqltype.AppendName(body, "standin"), 0), line))
}

// events writes what a batch gave. Each statement ends with a token of the kind
// given, but for the last if it is to be the final one, which the caller writes.
func (r *reply) events(events []engine.Event, done byte) (status uint16, count int) {
	for _, e := range events {
		if status != 0 {
			r.done(done, status|doneMore, count)
		}
		status, count = 0, 0
		switch e := e.(type) {
		case *engine.Result:
			r.result(e)
			status, count = doneCount, len(e.Rows)
		case engine.Count:
			status, count = doneCount, int(e)
		case *sqltype.Error:
			r.failure(e)
			status = doneError
		case engine.Used:
			r.database(string(e))
		case engine.Transition:
			r.transition(e)
		}
	}
	return status, count
}

func (r *reply) transition(t engine.Transition) {
	descriptor := le.AppendUint64([]byte{8}, 1)
	switch t {
	case engine.Began:
		r.sized(envChangeToken, append(append([]byte{envBegin}, descriptor...), 0))
	case engine.Committed:
		r.sized(envChangeToken, append([]byte{envCommit, 0}, descriptor...))
	case engine.RolledBack:
		r.sized(envChangeToken, append([]byte{envRollback, 0}, descriptor...))
	}
}

func (r *reply) result(result *engine.Result) {
	const nullable = 1
	r.data = le.AppendUint16(append(r.data, columnsToken), uint16(len(result.Columns)))
	for _, c := range result.Columns {
		r.data = le.AppendUint16(le.AppendUint32(r.data, 0), nullable)
		r.data = sqltype.AppendName(sqltype.AppendInfo(r.data, c.Type), c.Name)
	}
	for _, row := range result.Rows {
		r.data = append(r.data, rowToken)
		for i, c := range result.Columns {
			r.data = sqltype.AppendValue(r.data, c.Type, row[i])
		}
	}
}

// handle returns the first parameter of a call that prepares a statement.
func (r *reply) handle(n int64) {
	const output = 1
	r.data = append(r.data, returnValueToken, 0, 0, 0, output, 0, 0, 0, 0, 0, 0)
	r.data = sqltype.AppendValue(sqltype.AppendInfo(r.data, sqltype.Of(sqltype.Int)), sqltype.Of(sqltype.Int), n)
}
