package sdk

import "github.com/spoorcdc/spoor/connect/internal/wasm/abi"

// A guest is the module's side of its interface. Each call takes the worker's
// input, and returns a reply that lasts until the next.
type guest struct {
	session Session
	reply   []byte
}

func (g *guest) start(input string) []byte {
	if start == nil {
		return g.status(&SettingError{Message: "the module does not call sdk.Register in an init function"})
	}
	r, settings := abi.Reader{Rest: input}, Settings{}
	for range r.U32() {
		key := r.Text()
		settings[key] = r.Text()
	}
	var err error
	g.session, err = start(settings)
	return g.status(err)
}

func (g *guest) process(input string) []byte {
	records, err := g.session.Process(readOperation(abi.Reader{Rest: input}))
	if err != nil {
		return g.status(err)
	}
	b := abi.AppendU32(g.status(nil), uint32(len(records)))
	for i := range records {
		r, partition := &records[i], int32(abi.AnyPartition)
		switch {
		case r.Pinned && r.Partition >= 0:
			partition = r.Partition
		case r.Partition != 0:
			panic("a record has a negative Partition, or one without Pinned")
		}
		b = append(append(abi.AppendU32(abi.AppendText(b, r.Topic), uint32(partition)), r.Key.wire()...), r.Value.wire()...)
		b = appendFields(abi.AppendU32(b, uint32(len(r.Headers))), r.Headers)
	}
	g.reply = b
	return b
}

func (g *guest) end() []byte { return g.status(g.session.Close()) }

func (g *guest) status(err error) []byte {
	if err == nil {
		g.reply = append(g.reply[:0], abi.Done)
		return g.reply
	}
	e, ok := err.(*SettingError) //nolint:errorlint // package errors would bring reflection into every module
	if !ok {
		e = &SettingError{Message: err.Error()}
	}
	g.reply = abi.AppendText(abi.AppendText(append(g.reply[:0], abi.Failed), e.Key), e.Message)
	return g.reply
}

func readOperation(r abi.Reader) *Operation {
	op := &Operation{
		Kind: OpKind(r.Byte()), CommitMicros: int64(r.U64()), Position: Position{uint16(r.U32()), r.U64()},
		Table: r.Text(), Topic: r.Text(), TransactionID: r.Text(), User: r.Text(),
		Key: Value{r.Value()}, OldKey: Value{r.Value()}, Before: Value{r.Value()}, After: Value{r.Value()}, Source: Value{r.Value()},
		Default: make([]Record, r.U32()),
	}
	for i := range op.Default {
		rec := &op.Default[i]
		rec.Topic = r.Text()
		if partition := int32(r.U32()); partition != abi.AnyPartition {
			rec.Partition, rec.Pinned = partition, true
		}
		rec.Key, rec.Value, rec.Headers = Value{r.Value()}, Value{r.Value()}, make([]Field, r.U32())
		for j := range rec.Headers {
			rec.Headers[j] = Field{r.Text(), Value{r.Value()}}
		}
	}
	return op
}
