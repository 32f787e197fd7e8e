package avro

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"example.com/mq/internal/payload/codec/packed"
	"example.com/mq/internal/payload/jsonvalue"
)

// maxPrecision is a number of digits that fits in [packed.MaxBignum] bytes.
const maxPrecision = 2 * packed.MaxBignum

// A decimalType is an integer in two's complement, which is to be divided by 10 to the power of scale.
type decimalType struct {
	precision, scale int
	size             int // zero unless it is a fixed
}

func decimalTypeOf(n *node, d definition) logicalType {
	t := decimalType{precision: integerIn(d, "precision", -1), scale: integerIn(d, "scale", 0), size: n.size}
	if t.precision < 1 || t.scale < 0 || t.scale > min(t.precision, maxPrecision) || t.size > packed.MaxBignum {
		return nil
	}
	return t
}

func (t decimalType) wanted() string {
	return fmt.Sprintf("a decimal with at most %d digits before the point and %d after it", t.precision-t.scale, t.scale)
}

// power returns 2 to the power of the bits in so many bytes.
func power(size int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*size)) }

func (t decimalType) write(w *jsonvalue.Writer, data []byte) {
	n := new(big.Int).SetBytes(data)
	sign := ""
	if len(data) > 0 && data[0] >= 0x80 {
		sign = "-"
		n.Sub(power(len(data)), n)
	}
	digits := n.String()
	if t.scale > 0 {
		digits = strings.Repeat("0", max(t.scale+1-len(digits), 0)) + digits
		point := len(digits) - t.scale
		digits = digits[:point] + "." + digits[point:]
	}
	w.Raw(sign + digits)
}

func (t decimalType) parse(value any) ([]byte, bool) {
	number, _ := value.(json.Number)
	n, fits := scaled(number, t.scale, min(t.precision, maxPrecision))
	if !fits {
		return nil, false
	}
	bits := n.BitLen()
	if n.Sign() < 0 {
		bits = new(big.Int).Not(n).BitLen()
	}
	size := max(bits/8+1, t.size)
	return n.Mod(n, power(size)).FillBytes(make([]byte, size)), true
}

// scaled returns a number times 10 to the power of scale, if that is whole and has at most so many
// digits. It works on the text, so that nothing is rounded and 1e999999999 costs nothing.
func scaled(number json.Number, scale, mostDigits int) (n *big.Int, fits bool) {
	mantissa, exponentText, hasExponent := strings.Cut(strings.ToLower(string(number)), "e")
	exponent, err := strconv.ParseInt(exponentText, 10, 32)
	if number == "" || hasExponent && err != nil {
		return nil, false
	}
	mantissa, isNegative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	significant := strings.TrimRight(digits, "0")
	zeros := exponent + int64(scale-len(fraction)+len(digits)-len(significant))
	switch {
	case significant == "":
		return new(big.Int), true
	case zeros < 0 || zeros+int64(len(significant)) > int64(mostDigits):
		return nil, false
	}
	n, _ = new(big.Int).SetString(significant+strings.Repeat("0", int(zeros)), 10)
	if isNegative {
		n.Neg(n)
	}
	return n, true
}

// wholeNumber also takes 1.0 and 1e3.
func wholeNumber(number json.Number) (int64, bool) {
	if n, err := number.Int64(); err == nil {
		return n, true
	}
	n, fits := scaled(number, 0, 19)
	if !fits {
		return 0, false
	}
	return n.Int64(), n.IsInt64()
}
