package mytypes

import (
	"log/slog"
	"testing"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

func BenchmarkFromLog(b *testing.B) {
	for _, c := range []struct {
		col  ddl.Column
		wire binlog.Column
		cell string
	}{
		{ddl.Column{Type: ddl.BigInt}, binlog.Column{Type: binlog.TypeLongLong}, "\x01\x02\x03\x00\x00\x00\x00\x00"},
		{ddl.Column{Type: ddl.Decimal, Length: 12, Scale: 2}, binlog.Column{Type: binlog.TypeNewDecimal, Meta: 12<<8 | 2}, string(packDecimal(false, "0000012345", "67"))},
		{ddl.Column{Type: ddl.VarChar, Length: 20, Charset: "utf8mb4"}, binlog.Column{Type: binlog.TypeVarchar, Meta: 80}, "some text"},
		{ddl.Column{Type: ddl.DateTime, Scale: 6}, binlog.Column{Type: binlog.TypeDatetime2, Meta: 6}, "\x99\xb2\xba\x10\x83\x06\x1a\x80"},
		{ddl.Column{Type: ddl.Timestamp, Scale: 6}, binlog.Column{Type: binlog.TypeTimestamp2, Meta: 6}, "\x65\xdf\xd8\x0b\x06\x1a\x80"},
		{ddl.Column{Type: ddl.JSON}, binlog.Column{Type: binlog.TypeJSON}, "\x00\x01\x00\x0c\x00\x0b\x00\x01\x00\x05\x07\x00a"},
	} {
		b.Run(string(c.col.Type), func(b *testing.B) {
			m, err := NewMapper(configure(b, ""), nil, slog.Default()).Map(b.Context(), ddl.Name{}, &c.col)
			check(b, err)
			decode, err := m.FromLog(c.wire)
			check(b, err)
			var a envelope.Arena
			b.ReportAllocs()
			for cell := []byte(c.cell); b.Loop(); {
				if _, err := decode(cell, &a); err != nil {
					b.Fatal(err)
				}
				if a.Size() > 1<<14 {
					a.Reset()
				}
			}
		})
	}
}
