package mstypes

import (
	"cmp"
	"fmt"
)

// Spell gives the type as DDL has it.
func (t Type) Spell() string {
	name := cmp.Or(t.Name, "unknown") // the login may not see an alias
	if t.User != t.System {
		return name
	}
	switch length, _ := t.size(); t.System {
	case typeChar, typeVarChar, typeNChar, typeNVarChar, typeBinary, typeVarBinary:
		if t.MaxLength < 0 {
			return name + "(max)"
		}
		return fmt.Sprintf("%s(%d)", name, length)
	case typeDecimal, typeNumeric:
		return fmt.Sprintf("%s(%d,%d)", name, t.Precision, t.Scale)
	case typeTime, typeDateTime2, typeDateTimeOffset:
		return fmt.Sprintf("%s(%d)", name, t.Scale)
	}
	return name
}
