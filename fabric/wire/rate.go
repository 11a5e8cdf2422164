package wire

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/sim/vtime"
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
	name     string
	byteTime ByteTime // on one lane, after line coding
}{
	SDR: {"SDR", 4000 * ninths}, DDR: {"DDR", 2000 * ninths}, QDR: {"QDR", 1000 * ninths},
	FDR10: {"FDR10", 800 * ninths}, FDR: {"FDR", 1760 * ninths / 3}, EDR: {"EDR", 320 * ninths},
	HDR: {"HDR", 160 * ninths}, NDR: {"NDR", 80 * ninths}, XDR: {"XDR", 40 * ninths},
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

// Gbps returns the data rate after line coding.
func (r Rate) Gbps() float64 { return 8000 * ninths / float64(r.ByteTime()) }

// ByteTime returns the time that one byte takes at a valid rate.
func (r Rate) ByteTime() ByteTime { return speeds[r.Speed].byteTime / ByteTime(r.Width) }

// ByteTime is the time of one byte in ninths of a picosecond, which is exact at every rate.
type ByteTime uint32

const ninths = 9

// Of returns the time that some bytes take, rounded up to a picosecond.
func (t ByteTime) Of(bytes int) vtime.Duration {
	return vtime.Duration((uint64(t)*uint64(bytes) + ninths - 1) / ninths)
}
