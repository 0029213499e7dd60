//go:build large

package mysqltypes

import "math"

func init() { mariaDBRounds = math.MaxInt }
