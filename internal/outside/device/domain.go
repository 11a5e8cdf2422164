package device

import (
	"errors"
	"syscall"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/verbs"
)

// domain is a protection domain.
type domain struct {
	base
	memory *workq.Memory
}

func (*domain) release() {}

func (s *Session) allocPD(context handle) (handle, syscall.Errno) {
	owner := find[*eventQueue](s, context)
	if owner == nil {
		return 0, syscall.EINVAL
	}
	return s.add(&domain{memory: s.host.Adapter.Memory().NewDomain()}, owner), 0
}

// accessFlags is an ibv_access_flags.
type accessFlags uint64

const (
	localWrite accessFlags = 1 << iota
	remoteWrite
	remoteRead
	remoteAtomic
	_ // to bind memory windows
	_ // zero-based, which the iova says too
	onDemand
)

func (f accessFlags) remote() (access verbs.Access) {
	if f&remoteWrite != 0 {
		access |= verbs.AllowWrite
	}
	if f&remoteRead != 0 {
		access |= verbs.AllowRead
	}
	if f&remoteAtomic != 0 {
		access |= verbs.AllowAtomic
	}
	return access
}

type region struct {
	base
	verbs.Region
}

func (r *region) release() { r.Deregister() }

type regMRArguments struct {
	Domain  handle
	Address wire.VirtAddr
	Bytes   int64
	IOVA    wire.VirtAddr
	Access  accessFlags
}

type regionFacts struct {
	Handle handle
	Key    uint64
}

func (s *Session) regMR(a regMRArguments) (regionFacts, syscall.Errno) {
	pd, writable := find[*domain](s, a.Domain), a.Access&localWrite != 0
	switch {
	case pd == nil || a.Bytes <= 0 || a.Access&(remoteWrite|remoteAtomic) != 0 && !writable:
		return regionFacts{}, syscall.EINVAL
	case a.Access&onDemand != 0:
		return regionFacts{}, syscall.EOPNOTSUPP
	case !s.canReach(a.Address, writable) || !s.canReach(a.Address+wire.VirtAddr(a.Bytes-1), writable):
		return regionFacts{}, syscall.EFAULT
	}
	r := &region{Region: pd.memory.RegisterForeign(workq.Foreign{
		Space: (*space)(s), Base: a.Address, Len: int(a.Bytes), Name: a.IOVA, Access: a.Access.remote(), Writable: writable,
	})}
	return regionFacts{s.add(r, pd.context, pd), uint64(r.Remote(0, 0).Key)}, 0
}

func (s *Session) canReach(at wire.VirtAddr, toWrite bool) bool {
	var one [1]byte
	return s.process.Read(one[:], at) == nil && (!toWrite || s.process.Write(one[:], at) == nil)
}

// space is the process's memory as the adapter reaches it. It implements workq.Space.
type space Session

// check follows an access. A real adapter has the pages pinned, so it would go on with those that the program no longer has.
func (s *space) check(err error) {
	if errors.Is(err, syscall.EFAULT) {
		s.reporter.Warn("has unmapped or protected memory that is still registered, and the adapter has used that region since")
	}
}

func (s *space) ReadAt(to []byte, at wire.VirtAddr) { s.check(s.process.Read(to, at)) }

func (s *space) WriteAt(from []byte, at wire.VirtAddr) {
	s.check(s.process.Write(from, at))
	s.process.NoteStore(s.hardware.Host.Store(len(from)))
}

// addressHandle is the way to a peer's port, for datagrams.
type addressHandle struct {
	base
	known    map[wire.LID]int
	lid      wire.LID
	sl       wire.SL
	isGlobal bool
}

func (h *addressHandle) release() { h.known[h.lid]-- }

type createAHArguments struct {
	Domain                  handle
	Port, LID, SL, IsGlobal uint64
	GUID                    wire.GUID
}

type addressFacts struct {
	Handle handle
	Number uint64
}

func (s *Session) createAH(a createAHArguments) (addressFacts, syscall.Errno) {
	const lastSL = 15
	pd, lid := find[*domain](s, a.Domain), wire.LID(a.LID)
	if s.host.Kind == EFA {
		lid = s.lidOf(a.GUID)
	}
	if pd == nil || a.Port != onlyPort || a.SL > lastSL || !lid.IsUnicast() {
		return addressFacts{}, syscall.EINVAL
	}
	s.known[lid]++
	h := &addressHandle{known: s.known, lid: lid, sl: wire.SL(a.SL), isGlobal: a.IsGlobal != 0 && s.host.Kind == IB}
	return addressFacts{s.add(h, pd.context, pd), uint64(lid)}, 0
}

// lidOf returns 0 for a GUID that no host has.
func (s *Session) lidOf(guid wire.GUID) wire.LID {
	if host := s.fabric.HostWithGUID(guid); host != nil {
		return s.fabric.AdapterOf(host).LID()
	}
	return 0
}

// guidOf is lidOf the other way.
func (s *Session) guidOf(lid wire.LID) wire.GUID {
	if host := s.fabric.HostWithLID(lid); host != nil {
		return host.GUID
	}
	return 0
}
