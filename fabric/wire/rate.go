package wire

import (
	"fmt"
	"strconv"
	"strings"
)

// Width is the number of lanes in a cable: 1, 2, 4, 8 or 12.
type Width uint8

// ParseWidth reads "4x" or "4".
func ParseWidth(text string) (Width, error) {
	n, err := strconv.ParseUint(strings.TrimSuffix(strings.ToLower(text), "x"), 10, 8)
	if err != nil || !Width(n).valid() {
		return 0, fmt.Errorf("unknown link width %q: the widths are 1x, 2x, 4x, 8x and 12x", text)
	}
	return Width(n), nil
}

func (w Width) valid() bool { return w == 1 || w == 2 || w == 4 || w == 8 || w == 12 }

// Speed is the signalling generation of a lane. A faster one is greater.
type Speed uint8

// The speeds.
const (
	SDR Speed = iota + 1
	DDR
	QDR
	FDR10
	FDR
	EDR
	HDR
	NDR
	XDR
)

var speeds = [...]struct {
	name              string
	bits, nanoseconds float64 // on one lane, after line coding
}{
	SDR: {"SDR", 2, 1}, DDR: {"DDR", 4, 1}, QDR: {"QDR", 8, 1}, FDR10: {"FDR10", 10, 1}, FDR: {"FDR", 150, 11},
	EDR: {"EDR", 25, 1}, HDR: {"HDR", 50, 1}, NDR: {"NDR", 100, 1}, XDR: {"XDR", 200, 1},
}

// ParseSpeed reads a name such as "EDR", in any case.
func ParseSpeed(text string) (Speed, error) {
	for s := SDR; s <= XDR; s++ {
		if strings.EqualFold(text, s.String()) {
			return s, nil
		}
	}
	return 0, fmt.Errorf("unknown link speed %q: the speeds are SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR and XDR", text)
}

func (s Speed) valid() bool { return SDR <= s && s <= XDR }

func (s Speed) String() string {
	if !s.valid() {
		return fmt.Sprintf("speed %d", uint8(s))
	}
	return speeds[s].name
}

// Rate is the width and speed of a link.
type Rate struct {
	Width Width
	Speed Speed
}

// Valid reports whether a link can run at this rate.
func (r Rate) Valid() bool { return r.Width.valid() && r.Speed.valid() }

func (r Rate) String() string { return fmt.Sprintf("%dx%v", r.Width, r.Speed) }

// Gbps returns the data rate, after line coding, of a valid rate.
func (r Rate) Gbps() float64 {
	lane := speeds[r.Speed]
	return float64(r.Width) * lane.bits / lane.nanoseconds
}
