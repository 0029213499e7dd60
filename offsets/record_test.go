package offsets

import (
	"math"
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

// The keys were written by the JsonConverter of Kafka 4.4.0 from a HashMap.
func TestKeysAreJavas(t *testing.T) {
	for _, key := range []string{
		`["inv",{"server":"dbs1","database":"db"}]`,
		`["inv",{"cluster":"a","partition":3,"topic":"t"}]`,
		`["inv",{"server":"a<b>&\"\\/é` + "\u2028" + `\u001F` + "\x7f" + `\n\uD83D\uDE00"}]`,
		`["inv",{"keyq":8,"keyo":7,"keyu":10,"keys":9,"keyy":12,"keyw":11,"keya":0,"keye":2,"keyc":1,"keyi":4,"keyg":3,"keym":6,"keyk":5}]`,
		`["inv",{"a":1.5,"b":1.5E-7,"d":null,"f":1.23456785E7}]`,
		`["inv",null]`,
	} {
		connector, partition, err := DecodeKey([]byte(key))
		if err != nil {
			t.Fatalf("%s: %v", key, err)
		}
		if got, err := EncodeKey(connector, partition); string(got) != key {
			t.Errorf("got  %s, %v\nwant %s", got, err, key)
		}
	}
}

func TestDecodeValue(t *testing.T) {
	got, err := DecodeValue([]byte(`{"lsn": 9223372036854775807, "odd": 9007199254740993, "whole": 2.0e3}`))
	want := Offset{"lsn": int64(math.MaxInt64), "odd": int64(1<<53 + 1), "whole": int64(2000)}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, bad := range []string{``, `[]`, `7`, `{"a":{}}`, `{"a":[1]}`, `{"a":9223372036854775808}`, `{"a":1e999}`} {
		if got, err := DecodeValue([]byte(bad)); err == nil {
			t.Errorf("%q was read as %v", bad, got)
		}
	}
}

func TestValuesOfOtherTypesAreRefused(t *testing.T) {
	for _, v := range []any{7, []any{}, math.NaN(), math.Inf(1)} {
		if got, err := EncodeValue(Offset{"a": v}); err == nil {
			t.Errorf("%#v was written as %s", v, got)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	fraction := rapid.Float64().Filter(func(f float64) bool { return f != math.Trunc(f) })
	flat := rapid.MapOf(rapid.String(), rapid.OneOf(
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.String().AsAny(), rapid.Int64().AsAny(), fraction.AsAny()))
	rapid.Check(t, func(t *rapid.T) {
		name, m := rapid.String().Draw(t, "name"), flat.Draw(t, "map")
		key, _ := EncodeKey(name, m)
		gotName, partition, err := DecodeKey(key)
		if err != nil || gotName != name || !reflect.DeepEqual(partition, Partition(m)) {
			t.Fatalf("key %s was read as %q, %v, %v", key, gotName, partition, err)
		}
		value, _ := EncodeValue(m)
		if offset, err := DecodeValue(value); err != nil || !reflect.DeepEqual(offset, Offset(m)) {
			t.Fatalf("value %s was read as %v, %v", value, offset, err)
		}
	})
}

func FuzzDecodeKey(f *testing.F) {
	for _, seed := range []string{`["a",{"b":1.5}]`, `[null,null]`, `[ "a" , { "b" : -0 } ]`, `["a"]`, `{}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, key []byte) {
		name, partition, err := DecodeKey(key)
		if err != nil {
			return
		}
		again, _ := EncodeKey(name, partition)
		if name2, partition2, err := DecodeKey(again); err != nil || name2 != name || !reflect.DeepEqual(partition2, partition) {
			t.Fatalf("%s became %s: %v", key, again, err)
		}
	})
}
