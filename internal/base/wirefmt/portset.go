package wirefmt

import "math/bits"

// PortSet is some ports of a switch.
type PortSet [4]uint64

// SetOf returns the set of some ports.
func SetOf[Port ~uint8](ports []Port) (set PortSet) {
	for _, port := range ports {
		set[port/64] |= 1 << (port % 64)
	}
	return set
}

// Has reports whether a port is in the set.
func (s *PortSet) Has(port uint8) bool { return s[port/64]>>(port%64)&1 != 0 }

// AddAll adds the ports of another set.
func (s *PortSet) AddAll(other *PortSet) {
	for word := range s {
		s[word] |= other[word]
	}
}

// All yields the ports in ascending order.
func (s PortSet) All(yield func(port int) bool) {
	for word, ports := range s {
		for ; ports != 0; ports &= ports - 1 {
			if !yield(64*word + bits.TrailingZeros64(ports)) {
				return
			}
		}
	}
}
