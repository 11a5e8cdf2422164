// Package spelling reads what users type, in any of the ways that they may write it.
package spelling

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/wire"
)

// Key returns the standard spelling of a key: " Link-Delay" is link_delay.
func Key(typed string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(typed)), "-", "_")
}

var (
	decimal  = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
	sizeUnit = regexp.MustCompile(`(?i)\s*([kmg]i?)?b?$`)
)

// IsDecimal reports whether a text is a number such as 12, 0.5 or 1e-3.
func IsDecimal(text string) bool { return decimal.MatchString(text) }

// Decimal reads such a number exactly, so that 0.1% and 1e-3 come to the same.
func Decimal(text string) (*big.Rat, error) {
	if !IsDecimal(text) {
		return nil, errors.New("expected a number such as 12, 0.5 or 1e-3")
	}
	n, _ := new(big.Rat).SetString(text)
	return n, nil
}

// Int reads a whole number, such as 1000 or 1e3, from least to most.
func Int(text string, least, most int) (int, error) { return multiple(text, 1, least, most) }

// Bytes reads a size, such as 4096 or 4KiB, from least to most.
func Bytes(text string, least, most int) (int, error) {
	m := sizeUnit.FindStringSubmatch(text)
	unit, known := map[string]int64{"": 1, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}[strings.ToLower(m[1])]
	if !known {
		return 0, errors.New("that could count in 1000s or in 1024s: write the bytes out, or use KiB, MiB or GiB")
	}
	return multiple(strings.TrimSuffix(text, m[0]), unit, least, most)
}

func multiple(text string, unit int64, least, most int) (int, error) {
	if plain, err := strconv.ParseUint(text, 10, 31); err == nil && unit == 1 && least <= int(plain) && int(plain) <= most {
		return int(plain), nil // the usual case, which needs no exact fractions
	}
	n, err := Decimal(text)
	if err != nil {
		return 0, err
	}
	n.Mul(n, big.NewRat(unit, 1))
	if !n.IsInt() || !n.Num().IsInt64() || n.Num().Int64() < int64(least) || n.Num().Int64() > int64(most) {
		return 0, fmt.Errorf("it must be a whole number from %d to %d", least, most)
	}
	return int(n.Num().Int64()), nil
}

// Float reads a number or a percentage, from least to most.
func Float(text string, least, most float64) (float64, error) {
	digits, percent := strings.CutSuffix(text, "%")
	n, err := Decimal(strings.TrimSpace(digits))
	if err != nil {
		return 0, err
	}
	if percent {
		n.Quo(n, big.NewRat(100, 1))
	}
	f, _ := n.Float64()
	if f < least || f > most || math.IsInf(f, 0) {
		return 0, fmt.Errorf("it must be from %v to %v", least, most)
	}
	return f, nil
}

var cNumber = regexp.MustCompile(`^\s*\+?(0[xX][0-9a-fA-F]+|0[0-7]*|[1-9]\d*)`)

// CNumber reads the start of a text as C's strtoull does, and so as OpenSM and the classic ibsim do: decimal,
// hexadecimal after 0x, or octal after 0. Without a number, the value is 0. One too large gives the largest.
func CNumber(text string) (value uint64, rest string) {
	m := cNumber.FindStringSubmatch(text)
	if m == nil {
		return 0, text
	}
	value, _ = strconv.ParseUint(m[1], 0, 64)
	return value, text[len(m[0]):]
}

// Width reads the width of a link: "4x" or "4".
func Width(text string) (wire.Width, error) {
	n, err := strconv.ParseUint(strings.TrimSuffix(strings.ToLower(text), "x"), 10, 8)
	if err != nil || !(wire.Rate{Width: wire.Width(n), Speed: wire.SDR}).Valid() {
		return 0, fmt.Errorf("unknown link width %q: the widths are 1x, 2x, 4x, 8x and 12x", text)
	}
	return wire.Width(n), nil
}

// Speed reads the speed of a link, such as "EDR", in any case.
func Speed(text string) (wire.Speed, error) {
	for s := wire.SDR; s <= wire.XDR; s++ {
		if strings.EqualFold(text, s.String()) {
			return s, nil
		}
	}
	return 0, fmt.Errorf("unknown link speed %q: the speeds are SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR and XDR", text)
}
