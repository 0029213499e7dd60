package mytypes

import (
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

// packDecimal is the slow inverse of appendDecimal.
func packDecimal(negative bool, whole, fraction string) (packed []byte) {
	group := func(digits string) {
		n, _ := new(big.Int).SetString("0"+digits, 10)
		packed = append(packed, n.FillBytes(make([]byte, (len(digits)+1)/2-len(digits)/9))...)
	}
	for size := len(whole) % 9; whole != ""; size = 9 {
		group(whole[:size])
		whole = whole[size:]
	}
	for fraction != "" {
		size := min(len(fraction), 9)
		group(fraction[:size])
		fraction = fraction[size:]
	}
	for i := range packed {
		if negative {
			packed[i] ^= 0xff
		}
	}
	packed[0] ^= 0x80
	return packed
}

func randomText(random *rand.Rand, alphabet string, size int) string {
	var text strings.Builder
	for range size {
		text.WriteByte(alphabet[random.IntN(len(alphabet))])
	}
	return text.String()
}

func TestDecimalsOfEveryShape(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for precision := 1; precision <= 65; precision++ {
		for scale := range min(precision, 38) + 1 {
			for _, alphabet := range []string{"0", "9", "0000000001", "0123456789"} {
				whole, fraction := randomText(random, alphabet, precision-scale), randomText(random, alphabet, scale)
				n, _ := new(big.Rat).SetString("0" + whole + "." + fraction + "0")
				negative := random.IntN(2) == 0
				if negative {
					n.Neg(n)
				}
				got, ok := appendDecimal([]byte("x"), packDecimal(negative, whole, fraction), precision, scale)
				if want := "x" + n.FloatString(scale); !ok || string(got) != want {
					t.Fatalf("DECIMAL(%d,%d): got %s, %v; want %s", precision, scale, got, ok, want)
				}
				if precision <= 2*groupDigits {
					var a envelope.Arena
					slow, _ := semantic.DecimalPrecise.Fixed(precision, scale).Encode(got[1:], &a)
					if fast, err := smallDecimal(precision, scale)(packDecimal(negative, whole, fraction), &a); err != nil || !fast.Equal(slow) {
						t.Fatalf("%s: the short way gives %x, %v; want %x", got[1:], fast.Bytes(), err, slow.Bytes())
					}
				}
			}
		}
	}
}

func TestIntegersParseAsInStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	for range 20000 {
		text := []string{"", "-", "1844674407370955161", "-922337203685477580"}[random.IntN(4)] +
			randomText(random, "0123456789012345678901234567890123456789-x", []int{1, random.IntN(22)}[random.IntN(2)])
		unsigned, err := strconv.ParseUint(text, 10, 64)
		want := int64(unsigned)
		if strings.HasPrefix(text, "-") {
			want, err = strconv.ParseInt(text, 10, 64)
		}
		if got, ok := parseInteger([]byte(text)); ok != (err == nil) || ok && got != want {
			t.Fatalf("%q: got %d, %v; want %d, %v", text, got, ok, want, err)
		}
	}
}

func TestDaysExistAsInPackageTime(t *testing.T) {
	for year := 1; year <= 2400; year++ {
		for month := time.January; month <= time.December; month++ {
			for day := 28; day <= 31; day++ {
				want := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Month() == month
				if got := (dateTime{year: int64(year), month: int64(month), day: int64(day)}).exists(); got != want {
					t.Fatalf("%d-%d-%d: got %v", year, month, day, got)
				}
			}
		}
	}
}
