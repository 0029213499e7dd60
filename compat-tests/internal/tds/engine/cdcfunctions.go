package engine

import (
	"bytes"
	"math/big"
	"slices"
	"strings"
)

func (s *Session) cdcFunction(name objectName, args call) expr {
	db := name.db
	step := func(by int64) expr {
		return args.of(lsnType, func(v []any) any {
			n := new(big.Int).SetBytes(v[0].([]byte))
			return n.Add(n, big.NewInt(by)).FillBytes(make([]byte, 10))
		}, lsnType)
	}
	switch name.key() {
	case "sys.fn_cdc_increment_lsn":
		return step(1)
	case "sys.fn_cdc_decrement_lsn":
		return step(-1)
	case "sys.fn_cdc_get_max_lsn":
		return args.of(lsnType, func([]any) any {
			if lsn := s.maxLSN(db); lsn != nil {
				return lsn
			}
			return nil
		})
	case "sys.fn_cdc_get_min_lsn":
		return args.of(lsnType, func(v []any) any {
			if in := db.capture().instance(v[0].(string)); in != nil && s.mayRead(in) {
				return in.start
			}
			return make([]byte, 10)
		}, textType)
	case "sys.fn_cdc_map_lsn_to_time":
		return args.of(dateTimeType, func(v []any) any {
			rows := db.capture().mapping.rows
			if i, found := slices.BinarySearchFunc(rows, v[0].([]byte), compareLSN); found {
				return rows[i].key[2]
			}
			return nil
		}, lsnType)
	case "sys.fn_cdc_is_bit_set":
		return args.of(bitType, func(v []any) any { return int64(new(big.Int).SetBytes(v[1].([]byte)).Bit(int(v[0].(int64)) - 1)) }, intType, bytesType)
	}
	panic(unknown("the function %s", name.written))
}

func compareLSN(r *row, lsn []byte) int { return bytes.Compare(r.key[0].([]byte), lsn) }

func (s *Session) maxLSN(db *database) []byte {
	if db.cdc == nil {
		panic(fail(208, "Invalid object name 'cdc.lsn_time_mapping'."))
	}
	s.access(db)
	read := s.reader(db.cdc.mapping, s.level())
	for _, r := range slices.Backward(db.cdc.mapping.rows) {
		if read(r) != nil {
			return r.key[0].([]byte)
		}
	}
	return nil
}

func (s *Session) tableFunction(name objectName, args call) query {
	if instanceName, ok := strings.CutPrefix(name.key(), "cdc.fn_cdc_get_all_changes_"); ok {
		if name.db.cdc == nil || name.db.cdc.instance(instanceName) == nil {
			panic(name.invalid())
		}
		return s.allChanges(name.db.cdc.instance(instanceName), args)
	}
	lacks(lower(name.name) != "generate_series" || len(args) != 2, "the function "+name.written)
	return query{columns: []Column{{"value", args[0].Type}}, run: func() (rows [][]any) {
		for n, last := args[0].value().(int64), args[1].value().(int64); n <= last; n++ {
			rows = append(rows, []any{n})
		}
		return rows
	}}
}

// allChanges leaves out __$end_lsn and __$command_id.
func (s *Session) allChanges(in *instance, args call) query {
	stored := in.table.resultColumns()
	return query{columns: slices.Concat(stored[:1], stored[2:len(stored)-1]), run: func() (rows [][]any) {
		from, _ := args[0].as(lsnType).value().([]byte)
		to, _ := args[1].as(lsnType).value().([]byte)
		option, _ := args[2].value().(string)
		ends := [][]byte{in.start, from, to, s.maxLSN(in.source.db)}
		if !s.mayRead(in) || !slices.IsSortedFunc(ends, bytes.Compare) || option != "all" && option != "all update old" {
			panic(fail(313, "An insufficient number of arguments were supplied for the procedure or function cdc.fn_cdc_get_all_changes_ ... ."))
		}
		first, _ := slices.BinarySearchFunc(in.table.rows, from, compareLSN)
		for _, r := range in.table.rows[first:] {
			if compareLSN(r, to) > 0 {
				break
			}
			if option != "all" || r.key[3] != opBefore {
				rows = append(rows, slices.Concat(r.key[:1], r.key[2:len(r.key)-1]))
			}
		}
		return rows
	}}
}
