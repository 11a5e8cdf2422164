// Package device is the verbs device of a real program. It keeps the objects that the program creates, checks each call
// as a driver would, and does the work on the host's adapter. It follows mlx5 for InfiniBand, and the efa driver for EFA.
//
// session.go takes the calls. Queue pairs are in qp*.go, with their transports in rc.go, ud.go and srd.go.
// librdmacm is in cm*.go.
package device

import (
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/engine"
	"github.com/ibsim/ibsim/internal/hca"
	"github.com/ibsim/ibsim/nodes/cm"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/rdm"
	"github.com/ibsim/ibsim/sim/vtime"
)

// Kind is the kind of device that a program finds.
type Kind string

// The kinds.
const (
	IB  Kind = "ib"
	EFA Kind = "efa"
)

// Host is where a program runs.
type Host struct {
	Port    *topo.Port
	Adapter *hca.Adapter
	Kind    Kind
	Name    string // what gethostname tells
	Device  string // what its server calls the adapter; may be empty
}

// Address is a host's IPv4 address on the programs' private network.
type Address uint32

// Fabric is what a device needs of its run.
type Fabric interface {
	Now() vtime.Time
	// MTU returns the payload bytes of a packet.
	MTU() int
	// RCSettings returns the run's settings for RC on a host. A program overrides most.
	RCSettings(host *topo.Port) rc.Config
	// RDMSettings returns those of EFA's device, and its resend policy or nil.
	RDMSettings() (rdm.Config, rdm.ResendPolicy)
	// Use notes that the run uses a protocol: RC, RDM, CM or SA.
	Use(protocol string)
	// CMSettings returns those of a host's CM.
	CMSettings() cm.Config
	// CMNetwork returns what the librdmacm of all the run's processes shares.
	CMNetwork() *CMNetwork
	// RunsProgram reports whether a host has a real program that has not ended.
	RunsProgram(host *topo.Port) bool
	NewTimer(fire func()) *engine.Timer

	AdapterOf(host *topo.Port) *hca.Adapter
	AddressOf(host *topo.Port) Address
	// These return nil for no such host.
	HostNamed(name string) *topo.Port
	HostAt(Address) *topo.Port
	HostWithGUID(wire.GUID) *topo.Port
	HostWithLID(wire.LID) *topo.Port
}

// Process is the owner of a Session.
type Process interface {
	Read(to []byte, at wire.VirtAddr) error
	Write(from []byte, at wire.VirtAddr) error
	// NoteStore says that the adapter has written to its memory, and how long that takes to show.
	NoteStore(takes vtime.Duration)
	NoteCompletion()
	// NoteEvent says that one of its descriptors has become readable.
	NoteEvent()
}

// Reporter hears of trouble that a program's own output may not explain. Each text completes a sentence that starts with its name.
type Reporter interface {
	Warn(what string)
	// Failed tells of work that has ended in error.
	Failed(what string)
	// LostPeer is Failed for a transport that has had no answer, or a port that is not active. It comes before the program can know.
	LostPeer(what string)
}
