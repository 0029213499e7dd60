package harness

import (
	"bytes"
	"testing"
)

func TestBinlogPositionsAreNamedByTheirEvents(t *testing.T) {
	var events [][][]byte
	for _, row := range []string{"f 4 Format_desc 1 100", "f 100 Binlog_checkpoint 1 140", "f 140 Gtid 1 180", "f 180 Query 1 250"} {
		events = append(events, bytes.Fields([]byte(row)))
	}
	log := binlogIndex{}
	log.add("binlog.000001", events)
	for text, want := range map[string]string{
		`{"file":"binlog.000001","pos":180}`:                 `{"file":"binlog.000001","pos":<3 Query>}`,
		`{"file":"binlog.000001","gtids":"0-1-2","pos":100}`: `{"file":"binlog.000001","gtids":"0-1-2","pos":<2 Gtid>}`,
		`"file=binlog.000001,pos=250"`:                       `"file=binlog.000001,pos=<end>"`,
		`{"file":"binlog.000001","pos":181}`:                 `{"file":"binlog.000001","pos":181}`,
		`{"file":"binlog.000002","pos":180}`:                 `{"file":"binlog.000002","pos":180}`,
	} {
		if got := log.mask(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
