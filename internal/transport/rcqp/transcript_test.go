package rcqp_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/testing/testkit"
	"github.com/ibsim/ibsim/internal/testing/toywire"
	"github.com/ibsim/ibsim/internal/transport/rcqp"
	"github.com/ibsim/ibsim/internal/transport/workq"
	"github.com/ibsim/ibsim/nodes/rc"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/sim/vtime"
)

func TestTranscripts(t *testing.T) {
	testkit.RunStories(t, "testdata/*.txt", func(s *testkit.Story) func(testkit.Command) {
		return (&story{Story: s}).do
	})
}

// story has the hosts a and b on a toy wire. The MTU is 256, and each has a region of 4096 zeros.
type story struct {
	*testkit.Story
	wire  *toywire.Wire
	hosts map[string]*actor
}

type actor struct {
	*host
	name    string
	peer    *actor
	bytes   []byte
	region  verbs.Region
	srq     rcqp.SRQ
	counted uint64 // its requests and receives, for their IDs
}

var opcodeNames = strings.Fields(`SEND_FIRST SEND_MIDDLE SEND_LAST SEND_LAST_IMM SEND_ONLY SEND_ONLY_IMM
	WRITE_FIRST WRITE_MIDDLE WRITE_LAST WRITE_LAST_IMM WRITE_ONLY WRITE_ONLY_IMM
	READ_REQUEST READ_FIRST READ_MIDDLE READ_LAST READ_ONLY ACK ATOMIC_ACK COMPARE_SWAP FETCH_ADD`)

var nakNames = map[wire.Syndrome]string{0x60: "NAK_SEQUENCE", 0x61: "NAK_INVALID", 0x62: "NAK_ACCESS", 0x63: "NAK_OPERATION"}

func nameOf(p *wire.Packet) string {
	if p.Syndrome.IsRNRNak() {
		return "RNR_NAK"
	}
	return cmp.Or(nakNames[p.Syndrome], opcodeNames[p.Opcode])
}

func describePacket(p *wire.Packet) string {
	text := fmt.Sprintf("%s psn=%d", nameOf(p), p.PSN)
	switch {
	case p.Syndrome.IsRNRNak():
		text += fmt.Sprint(" pause=", p.Syndrome.Pause().Duration())
	case p.Opcode == wire.RCAtomicAck:
		text += fmt.Sprint(" found=", p.Operands.Value)
	case p.Opcode == wire.RCReadRequest:
		text += fmt.Sprintf(" at=%d bytes=%d", uint32(p.Operands.Remote[0].Addr), p.Operands.Remote[0].Len)
	case p.Len > 0:
		text += fmt.Sprint(" len=", p.Len)
	}
	return text
}

func describeCompletion(c verbs.Completion) string {
	id := c.ID
	if c.Op.IsIncoming() {
		id = c.RecvID
	}
	text := fmt.Sprintf("%v %d: %v", c.Op, id, c.Status)
	switch {
	case c.Status != verbs.Success:
	case c.Op == verbs.CompareSwap || c.Op == verbs.FetchAdd:
		text += fmt.Sprint(" found=", c.Immediate)
	case c.HasImmediate:
		text += fmt.Sprintf(" len=%d imm=%d", c.Len, c.Immediate)
	case c.Op.IsIncoming():
		text += fmt.Sprint(" len=", c.Len)
	}
	return text
}

// open starts afresh, with both queue pairs in Reset.
func (s *story) open(c testkit.Command) (a, b *actor) {
	config := rcqp.DefaultConfig()
	config.MTU, config.ByHand, config.FirstPSN = mtu, true, wire.PSN(c.Int("psn", 0))
	config.Timeout, config.Retry, config.RNRRetry = wire.Timeout(c.Int("timeout", 14)), c.Int("retry", 7), c.Int("rnr-retry", 7)
	config.InitiatorDepth, config.ResponderResources = c.Int("depth", 16), c.Int("resources", 16)
	s.wire, s.hosts = toywire.New(s.T), map[string]*actor{}
	for _, name := range []string{"a", "b"} {
		h := &actor{host: newHost(s.wire, config), name: name, bytes: make([]byte, 4096)}
		h.region, h.watch = h.memory.Register(h.bytes, verbs.AllowAll), func(what any) { s.log(h, what) }
		s.hosts[name] = h
	}
	a, b = s.hosts["a"], s.hosts["b"]
	a.peer, b.peer, b.config.MTU = b, a, c.Int("b-mtu", mtu)
	return a, b
}

func (s *story) log(h *actor, what any) {
	switch what := what.(type) {
	case *wire.Packet:
		s.Logf(s.wire.Now, "%s->%s  %s", h.name, h.peer.name, describePacket(what))
	case verbs.Completion:
		s.log(h, describeCompletion(what))
	case rc.Event:
		s.log(h, "event: "+what.String())
	case error:
		s.log(h, "refused: "+what.Error())
	case string:
		s.Logf(s.wire.Now, "%-4s  %s", h.name, what)
	}
}

func (s *story) do(c testkit.Command) {
	match := func() toywire.Match {
		psn := c.Int("psn", -1)
		return func(p *wire.Packet) bool { return nameOf(p) == c.Words[0] && (psn < 0 || int(p.PSN) == psn) }
	}
	switch c.Verb {
	case "open":
		s.open(c)
	case "connect":
		a, b := s.open(c)
		testkit.Must(s.T, a.connect(b.host), b.connect(a.host))
	case "lose":
		s.wire.Lose(c.Int("count", 1), match())
	case "delay":
		s.wire.Delay(match(), c.Duration("by", 0))
	case "duplicate":
		s.wire.Delay(match(), 0, c.Duration("after", 0))
	case "run":
		if span := c.Duration("for", 0); span > 0 {
			s.wire.Run(span)
		} else {
			s.wire.Settle()
		}
	default:
		h := s.hosts[c.Words[0]]
		s.log(h, h.do(s.wire.Now, c))
		h.collect(nil, false)
	}
}

// do returns what to log, if anything.
func (h *actor) do(now vtime.Time, c testkit.Command) any {
	switch c.Verb {
	case "init":
		return h.ToInit(verbs.Access(c.Int("access", int(verbs.AllowAll))))
	case "rtr":
		return h.ToRTR(h.config.Receiving(h.peer.address, h.config.FirstPSN))
	case "rts":
		return h.ToRTS(h.config.Sending())
	case "sqd":
		return h.ToSQD()
	case "use-srq":
		return h.UseSRQ(&h.srq)
	case "close":
		h.Close(now)
	case "reset":
		h.ToReset(now)
	case "fence":
		h.Fence()
	case "deregister":
		h.region.Deregister()
	case "show":
		return fmt.Sprintf("in %v, word=%d srq=%d", h.State(), binary.LittleEndian.Uint64(h.bytes), h.srq.Len())
	case "waiting":
		return h.Waiting(0)
	default:
		return h.post(now, c)
	}
	return nil
}

func (h *actor) post(now vtime.Time, c testkit.Command) error {
	h.counted++
	m := workq.Posted{ID: h.counted, At: now, Len: uint32(c.Int("bytes", 8))}
	if c.Bool("registered", false) {
		m.Vector = workq.VectorOf(append(m.Vector.Own(), h.region.Local(0, int(m.Len))))
	}
	if immediate := c.Int("imm", 0); immediate != 0 {
		m.Operands = &wire.Operands{Immediate: uint64(immediate), HasImmediate: true}
	}
	remote := h.peer.region.Remote(c.Int("at", 0), int(m.Len))
	atomic := rc.Atomic{ID: m.ID, At: remote, Compare: uint64(c.Int("compare", 0)), Value: uint64(c.Int("value", 0))}
	switch c.Verb {
	case "send":
		return h.Send(m)
	case "write":
		return h.PostRemote(verbs.Write, m, remote)
	case "read":
		return h.PostRemote(verbs.Read, m, remote)
	case "swap":
		return h.PostRemote(verbs.CompareSwap, rcqp.PostAtomic(now, atomic), atomic.At)
	case "add":
		return h.PostRemote(verbs.FetchAdd, rcqp.PostAtomic(now, atomic), atomic.At)
	case "recv":
		return h.Recv(m)
	case "srq-recv":
		h.srq.Recv(m)
		return nil
	}
	panic("no command " + c.Verb)
}
