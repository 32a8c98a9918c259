package schema

import (
	"bytes"
	"cmp"
	"fmt"
	"math/big"
	"strconv"
)

const (
	maxDigits   = 1000
	maxExponent = 1000
)

var errHugeNumber = fmt.Errorf("a schema can judge numbers of up to %d digits, with exponents up to %d", maxDigits, maxExponent)

// decimal is the exact number sign × digits × 10^exponent. Its digits neither start nor
// end with 0, so each number has one form.
type decimal struct {
	sign     int
	digits   []byte
	exponent int
}

// parseDecimal reads a JSON number, and puts its digits in buffer if they fit.
func parseDecimal(v value, buffer []byte) (decimal, error) {
	if len(v) > maxDigits {
		return decimal{}, errHugeNumber
	}
	d := decimal{sign: 1, digits: buffer[:0]}
	inFraction := false
	for i, char := range v {
		if char == 'e' || char == 'E' {
			written, _ := strconv.Atoi(string(v[i+1:])) // out of range gives the extreme
			if written > maxExponent || written < -maxExponent {
				return decimal{}, errHugeNumber
			}
			d.exponent += written
			break
		}
		switch {
		case char == '-':
			d.sign = -1
			continue
		case char == '.':
			inFraction = true
			continue
		case char != '0' || len(d.digits) > 0:
			d.digits = append(d.digits, char)
		}
		if inFraction {
			d.exponent--
		}
	}
	if len(d.digits) == 0 {
		return decimal{}, nil
	}
	significant := bytes.TrimRight(d.digits, "0")
	d.exponent += len(d.digits) - len(significant)
	d.digits = significant
	return d, nil
}

func (d decimal) isInteger() bool { return d.exponent >= 0 }

func (d decimal) compare(other decimal) int {
	if d.sign != other.sign {
		return cmp.Compare(d.sign, other.sign)
	}
	byMagnitude := cmp.Compare(len(d.digits)+d.exponent, len(other.digits)+other.exponent)
	return d.sign * cmp.Or(byMagnitude, bytes.Compare(d.digits, other.digits))
}

// float returns the nearest float64.
func (d decimal) float() float64 {
	f, _ := strconv.ParseFloat(fmt.Sprintf("0%se%d", d.digits, d.exponent), 64) // out of range gives infinity
	return float64(d.sign) * f
}

// isMultiple reports whether d is a whole number of units.
func (m *meter) isMultiple(d, unit decimal) bool {
	zeros := d.exponent - unit.exponent
	if d.sign == 0 || zeros < 0 {
		return d.sign == 0
	}
	if len(unit.digits) > 18 { // too long for the division below
		m.spend(500 + 25*(len(d.digits)+len(unit.digits)+zeros))
		dividend, _ := new(big.Int).SetString(string(d.digits)+string(bytes.Repeat([]byte("0"), zeros)), 10)
		divisor, _ := new(big.Int).SetString(string(unit.digits), 10)
		return dividend.Mod(dividend, divisor).Sign() == 0
	}
	zeros = min(zeros, 64) // the divisor has fewer factors of 2 or 5 than that
	m.spend(len(unit.digits) + 2*(len(d.digits)+zeros))
	divisor, _ := strconv.ParseUint(string(unit.digits), 10, 64)
	var remainder uint64
	for _, digit := range d.digits {
		remainder = (remainder*10 + uint64(digit-'0')) % divisor
	}
	for range zeros {
		remainder = remainder * 10 % divisor
	}
	return remainder == 0
}
