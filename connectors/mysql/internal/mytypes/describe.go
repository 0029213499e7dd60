package mytypes

import (
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

func describe(col *ddl.Column) string {
	text := strings.ToUpper(string(col.Type))
	switch {
	case col.Length > 0 && col.Scale > 0:
		text += fmt.Sprintf("(%d,%d)", col.Length, col.Scale)
	case col.Length > 0 || col.Scale > 0:
		text += fmt.Sprintf("(%d)", col.Length+col.Scale)
	case col.Labels != nil:
		text += fmt.Sprintf(" of %d labels", len(col.Labels))
	}
	if col.Compressed {
		text += " COMPRESSED"
	}
	if col.Charset != "" {
		text += " in " + col.Charset
	}
	return text
}

// wireNames may have a verb for the metadata.
var wireNames = map[binlog.ColumnType]string{
	binlog.TypeTiny: "TINYINT", binlog.TypeShort: "SMALLINT", binlog.TypeInt24: "MEDIUMINT", binlog.TypeLong: "INT", binlog.TypeLongLong: "BIGINT",
	binlog.TypeFloat: "FLOAT", binlog.TypeDouble: "DOUBLE", binlog.TypeBit: "BIT(%d)", binlog.TypeVector: "VECTOR",
	binlog.TypeYear: "YEAR", binlog.TypeDate: "DATE", binlog.TypeNewDate: "DATE",
	binlog.TypeTime: "TIME", binlog.TypeDatetime: "DATETIME", binlog.TypeTimestamp: "TIMESTAMP",
	binlog.TypeTime2: "TIME(%d)", binlog.TypeDatetime2: "DATETIME(%d)", binlog.TypeTimestamp2: "TIMESTAMP(%d)",
	binlog.TypeString: "CHAR or BINARY of %d bytes", binlog.TypeVarchar: "VARCHAR or VARBINARY of %d bytes", binlog.TypeBlob: "TEXT or BLOB",
	binlog.TypeVarcharCompressed: "a compressed VARCHAR or VARBINARY of %d bytes", binlog.TypeBlobCompressed: "a compressed TEXT or BLOB",
	binlog.TypeEnum: "ENUM of %d bytes", binlog.TypeSet: "SET of %d bytes", binlog.TypeJSON: "JSON", binlog.TypeGeometry: "GEOMETRY",
}

func describeWire(wire binlog.Column) string {
	switch name := wireNames[wire.Type]; {
	case wire.Type == binlog.TypeNewDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", wire.Meta>>8, wire.Meta&0xff)
	case name == "":
		return fmt.Sprintf("the type numbered %d", wire.Type)
	case strings.Contains(name, "%d"):
		return fmt.Sprintf(name, wire.Meta)
	default:
		return name
	}
}
