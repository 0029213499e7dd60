package expression

import (
	"errors"
	"fmt"

	"github.com/expr-lang/expr/file"

	"github.com/spoorcdc/spoor/connect/internal/lazy"
)

var errElvis = errors.New("?: takes only a boolean; write ?? for a stand-in for null")

func locate(err error) error {
	if fault, ok := errors.AsType[*file.Error](err); ok {
		return fmt.Errorf("%s, at character %d", fault.Message, fault.From+1)
	}
	return err
}

// ofTypes matches the messages of expr that name only types. Others quote values.
var ofTypes = lazy.Regexp(`^(invalid operation: [\w.<>[\]{} ]+ [-+*/%<>=!]+ [\w.<>[\]{} ]+|interface conversion: .*|memory budget exceeded|runtime error: integer divide by zero|invalid argument for \w+ \(type .*\))$`)

// withoutValues keeps a row's content out of an error.
func withoutValues(err error) error {
	fault, ok := errors.AsType[*file.Error](err)
	if !ok {
		return err
	}
	what := "a value does not suit the operation"
	if ofTypes().MatchString(fault.Message) {
		what = fault.Message
	}
	return fmt.Errorf("%s, at character %d", what, fault.From+1)
}
