package tds

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/engine"
	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

// A statement is text with the declarations of its parameters.
type statement struct{ text, declarations string }

func (c *client) answer(ctx context.Context, m message) (data []byte) {
	var r reply
	defer func() {
		if raised := recover(); raised != nil {
			r.failure(c.server.Engine.Failure(raised, fmt.Sprintf("a request of type %d", m.kind)))
			r.done(doneToken, doneError, 0)
		}
		data = r.data
	}()
	if m.kind == attentionPacket {
		r.done(doneToken, doneAttention, 0)
		return
	}
	if m.reset {
		c.session.Reset()
		r.sized(envChangeToken, []byte{envReset, 0, 0})
	}
	body := sqltype.Reader(m.body)
	body.Bytes(body.Int(4) - 4) // the headers
	var events []engine.Event
	switch m.kind {
	case rpcPacket:
		c.call(ctx, &body, &r)
		return
	case batchPacket:
		events = c.run(ctx, statement{text: sqltype.FromUTF16(body)}, nil)
	case transactionPacket:
		events = c.run(ctx, statement{text: transactionText(&body)}, nil)
	default:
		panic(sqltype.Unknown("this type of packet"))
	}
	status, count := r.events(events, doneToken)
	r.done(doneToken, status, count)
	return
}

// transactionText says in T-SQL what a request to the transaction manager asks.
func transactionText(body *sqltype.Reader) string {
	const begin, commit, rollback = 5, 7, 8
	switch request := body.Int(2); request {
	case begin:
		levels := []string{"READ UNCOMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE", "SNAPSHOT"}
		if level := body.Int(1); level > 0 {
			return "SET TRANSACTION ISOLATION LEVEL " + levels[level-1] + "; BEGIN TRANSACTION"
		}
		return "BEGIN TRANSACTION"
	case commit:
		return "COMMIT TRANSACTION"
	case rollback:
		return "ROLLBACK TRANSACTION"
	default:
		panic(sqltype.Unknown("request %d to the transaction manager", request))
	}
}

func (c *client) call(ctx context.Context, body *sqltype.Reader, r *reply) {
	const executeSQL, execute, prepareAndExecute, unprepare, byNumber = 10, 12, 13, 15, 0xFFFF
	var procedure int
	var name string
	if n := body.Int(2); n == byNumber {
		procedure = body.Int(2)
	} else {
		name = sqltype.FromUTF16(body.Bytes(2 * n))
	}
	body.Int(2) // options
	args := parameters(body)
	text := func(i int) string { s, _ := args[i].Value.(string); return s }

	var events []engine.Event
	switch procedure {
	case executeSQL:
		if len(args) == 1 {
			args = append(args, engine.Parameter{})
		}
		events = c.run(ctx, statement{text(0), text(1)}, args[2:])
	case prepareAndExecute:
		c.handles++
		c.prepared[c.handles] = statement{text(2), text(1)}
		events = c.run(ctx, c.prepared[c.handles], args[3:])
	case execute:
		events = c.run(ctx, c.prepared[args[0].Value.(int64)], args[1:])
	case unprepare:
		delete(c.prepared, args[0].Value.(int64))
	case 0:
		events = c.run(ctx, callByName(name, args), args)
	default:
		panic(sqltype.Unknown("procedure %d", procedure))
	}
	status, count := r.events(events, doneInProcToken)
	if status&doneCount != 0 {
		r.done(doneInProcToken, status|doneMore, count)
	}
	if status != doneError {
		r.data = le.AppendUint32(append(r.data, returnStatusToken), 0)
	}
	if procedure == prepareAndExecute {
		r.handle(c.handles)
	}
	r.done(doneProcToken, status&doneError, 0)
}

func parameters(body *sqltype.Reader) (args []engine.Parameter) {
	for len(*body) > 0 {
		p := engine.Parameter{Name: body.Name()}
		body.Int(1) // whether it is for output
		p.Type, p.Value = body.Parameter()
		args = append(args, p)
	}
	if len(args) > 2100 {
		panic(sqltype.Errorf(8003, "The incoming request has too many parameters. The server supports a maximum of 2100 parameters."))
	}
	return args
}

func callByName(procedure string, args []engine.Parameter) statement {
	var list []string
	for i := range args {
		variable := fmt.Sprintf("@p%d", i)
		if args[i].Name == "" {
			list = append(list, variable)
		} else {
			list = append(list, args[i].Name+" = "+variable)
		}
		args[i].Name = variable
	}
	return statement{text: "EXEC " + procedure + " " + strings.Join(list, ", ")}
}

var variableName = regexp.MustCompile(`@\w+`)

func (c *client) run(ctx context.Context, s statement, args []engine.Parameter) []engine.Event {
	for i, name := range variableName.FindAllString(s.declarations, len(args)) {
		if args[i].Name == "" {
			args[i].Name = name
		}
	}
	if c.server.OnRequest != nil {
		c.server.OnRequest(c.login, s.text)
	}
	return c.session.Run(ctx, s.text, args)
}
