package chart

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot/vg"
)

// tick is a mark on an axis. A minor one has no label.
type tick struct {
	value float64
	label string
}

func (t tick) width() vg.Length { return textWidth(t.label, textSize) }

// ticks has the most labels that fit, if each takes the given room.
func (s scale) ticks(room func(tick) vg.Length) []tick {
	var denser []tick
	ticks := s.candidates(0)
	for sparseness := 1; !s.fits(ticks, room); sparseness++ {
		denser, ticks = ticks, s.candidates(sparseness)
	}
	if ends := labelled(denser); len(labelled(ticks)) < 2 && len(ends) >= 2 { // one label gives no sense of scale
		ticks = []tick{ends[0], ends[len(ends)-1]}
	}
	if s.broken {
		ticks = append(ticks, tick{label: "0"})
	}
	return ticks
}

func (s scale) candidates(sparseness int) []tick {
	switch {
	case s.log && s.doubles() && s.bytes && sparseness >= 2 && len(s.values) > 10:
		return s.valueTicks(5*(sparseness-1), math.Ilogb(positive(s.values)[0])) // so that 1 KiB and 1 MiB get labels
	case s.log && s.doubles():
		return s.valueTicks(sparseness+1, 0)
	case s.bytes && (s.log && s.high >= 4*s.low && s.low >= 1 || !s.log && s.high-s.low >= 1024) && s.high < 1e15:
		return s.sizeTicks(sparseness)
	case !s.log || s.high < 10*s.low:
		return s.linearTicks(sparseness)
	}
	return s.logTicks(sparseness)
}

func labelled(ticks []tick) []tick {
	return slices.DeleteFunc(slices.Clone(ticks), func(t tick) bool { return t.label == "" })
}

func (s scale) fits(ticks []tick, room func(tick) vg.Length) bool {
	taken := vg.Length(math.Inf(-1))
	for _, t := range labelled(ticks) {
		if s.at(t.value)-room(t)/2 < taken {
			return false
		}
		taken = s.at(t.value) + room(t)/2
	}
	return true
}

func (s scale) holds(v float64) bool {
	_, beyond := s.clamp(v)
	return !beyond
}

// takesTick keeps a break, and the 0 beyond it, clear.
func (s scale) takesTick(v float64) bool { return s.holds(v) && (!s.broken || v > 0.999*s.low) }

// linearTicks are 1, 2 or 5 times a power of ten apart.
func (s scale) linearTicks(sparseness int) []tick {
	power := int(math.Floor(math.Log10(s.high-s.low))) - 1 + sparseness/3
	step := []float64{1, 2, 5}[sparseness%3] * math.Pow10(power)
	whole := !slices.ContainsFunc(s.values, func(v float64) bool { return v != math.Trunc(v) })
	if whole && s.high-s.low >= 2 {
		step, power = max(step, 1), max(power, 0)
	}
	var ticks []tick
	for n := math.Floor(s.low / step); n <= math.Ceil(s.high/step); n++ {
		if v := n * step; s.takesTick(v) {
			ticks = append(ticks, decimalTick(v, power, max(-s.low, s.high)))
		}
	}
	for i := 0; s.tail && i < len(ticks); i++ {
		ticks[i] = percentileTick(ticks[i].value, power)
	}
	return ticks
}

// sizeTicks are powers of two, or on a linear axis a power of two apart.
func (s scale) sizeTicks(sparseness int) (ticks []tick) {
	if s.log {
		for power := math.Ilogb(s.low); power <= math.Ilogb(s.high)+1; power++ {
			t := tick{value: math.Ldexp(1, power)}
			if power%(sparseness+1) == 0 {
				t.label = Size(int(t.value))
			}
			if s.takesTick(t.value) {
				ticks = append(ticks, t)
			}
		}
		return ticks
	}
	step := math.Ldexp(1, math.Ilogb(s.high-s.low)-3+sparseness)
	for n := math.Floor(s.low / step); n <= math.Ceil(s.high/step); n++ {
		if s.takesTick(n * step) {
			ticks = append(ticks, tick{value: n * step, label: minus(Size(int(n * step)))})
		}
	}
	return ticks
}

// percentileTick names the share that a tail has left, down to the digit worth 10^last.
func percentileTick(share float64, last int) tick {
	return tick{value: share, label: "p" + strconv.FormatFloat(100*(1-share), 'f', max(0, -last-2), 64)}
}

// decimalTick writes v down to the digit worth 10^last, in the notation that suits an axis of this size.
func decimalTick(v float64, last int, size float64) tick {
	t := tick{value: v}
	switch {
	case v == 0:
		t.label = "0"
	case size >= 1e-3 && size < 1e6:
		t.label = strconv.FormatFloat(v, 'f', max(0, -last), 64)
	default:
		power := int(math.Floor(math.Log10(size) + 1e-9))
		t.label = strconv.FormatFloat(v/math.Pow10(power), 'f', max(0, power-last), 64) + "×10" + Superscript(power)
	}
	t.label = minus(t.label)
	return t
}

func minus(number string) string { return strings.Replace(number, "-", "−", 1) }

// doubles tells whether the values are powers of two, as sizes are.
func (s scale) doubles() bool {
	above := positive(s.values)
	return len(above) > 2 && above[0] >= 1 && above[len(above)-1] < 1e10 && !slices.ContainsFunc(above, func(v float64) bool {
		fraction, _ := math.Frexp(v)
		return fraction != 0.5
	})
}

// valueTicks numbers the values from first on, and labels the multiples of every.
func (s scale) valueTicks(every, first int) []tick {
	var ticks []tick
	for i, v := range positive(s.values) {
		ticks = append(ticks, tick{value: v})
		switch {
		case (first+i)%every != 0:
		case s.bytes:
			ticks[i].label = Size(int(v))
		default:
			ticks[i].label = strconv.FormatFloat(v, 'f', 0, 64)
		}
	}
	return ticks
}

// Size writes a number of bytes in the largest binary unit that divides it, such as "4 KiB".
func Size(bytes int) string {
	unit := ""
	for _, next := range []string{" KiB", " MiB", " GiB"} {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, next
	}
	return strconv.Itoa(bytes) + unit
}

// logTicks label 1, 2 and 5, or 1 and 3, over a short range, and then ever fewer powers of ten.
func (s scale) logTicks(sparseness int) []tick {
	first, last := int(math.Floor(math.Log10(s.low))), int(math.Ceil(math.Log10(s.high)))
	digits, every := []int{1}, max(1, sparseness-1)
	if s.high < 100*s.low && sparseness < 2 {
		digits = [][]int{{1, 2, 5}, {1, 3}}[sparseness]
	}
	var ticks []tick
	for power := first; power <= last; power++ {
		for digit := 1; digit == 1 || digit <= 9 && last-first <= 9; digit++ {
			t := tick{value: float64(digit) * math.Pow10(power)}
			if !s.takesTick(t.value) {
				continue
			}
			if slices.Contains(digits, digit) && power%every == 0 {
				t = s.logTick(digit, power)
			}
			ticks = append(ticks, t)
		}
	}
	return ticks
}

func (s scale) logTick(digit, power int) tick {
	t := tick{value: float64(digit) * math.Pow10(power)}
	switch {
	case s.tail:
		t = percentileTick(t.value, power)
	case s.low > 0.005 && s.high < 5e4:
		t.label = strconv.FormatFloat(t.value, 'f', max(0, -power), 64)
	default:
		t.label = strings.TrimPrefix(strconv.Itoa(digit)+"×10", "1×") + Superscript(power)
	}
	return t
}
