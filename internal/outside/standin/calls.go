package standin

import (
	"syscall"
	"unsafe"

	"github.com/ibsim/ibsim/sim/vtime"
)

// This file is the Go side of c/calls.h.

// A process finds these descriptors open when it starts.
const (
	LifelineFD = 510
	ChannelFD  = 511
)

// MostPassedFDs bounds the descriptors of one request.
const MostPassedFDs = 250

// Call is what a request asks for.
type Call uint64

// The calls. Those from QueryDevice on are for the device.
const (
	Begin Call = iota
	End
	Wait
	AddThread
	AddProcess
	Exec
	FindProcess
	Signalled
	Resolve
	ListHosts
	SharedMemory

	QueryDevice
	QueryPort
	QueryPKey
	OpenDevice
	Destroy
	CreateChannel
	NextEvent
	AllocPD
	RegMR
	CreateAH
	CreateCQ
	ResizeCQ
	NotifyCQ
	PollCQ
	CreateSRQ
	ModifySRQ
	QuerySRQ
	CreateQP
	ModifyQP
	QueryQP
	PostSend
	PostRecv

	CMCreateID
	CMMigrateID
	CMCloseChannel
	CMSetOption
	CMBind
	CMListen
	CMResolveAddress
	CMResolveRoute
	CMQueryRoute
	CMQPAttributes
	CMPrepareQP
	CMConnect
	CMAccept
	CMReject
	CMEstablish
	CMNotify
	CMDisconnect
)

// Words is some 64-bit words of a request or a reply.
type Words []uint64

// Stirs is what a thread has done that others of its process may be waiting for.
type Stirs uint64

// The stirs.
const (
	Acted Stirs = 1 << iota
	Released
)

// Request is one call. Whoever serves it owns its descriptors.
type Request struct {
	Call      Call
	Now       vtime.Time // the caller's own, which may be ahead of the engine's or behind it
	Stirs     Stirs
	Arguments Words
	FDs       []int
}

// Reply answers a Request.
type Reply struct {
	Errno   syscall.Errno
	Cost    vtime.Duration // of the caller's time
	Results Words
}

// Take fills a T, whose fields are all of 64 bits, from the first words, and removes those. What is missing is zero.
func Take[T any](words *Words) (value T) {
	*words = (*words)[copy(view(&value), *words):]
	return value
}

// WordsOf is Take the other way.
func WordsOf[T any](value T) Words { return view(&value) }

func view[T any](value *T) Words {
	return unsafe.Slice((*uint64)(unsafe.Pointer(value)), unsafe.Sizeof(*value)/8)
}

// Bytes returns the memory of the words.
func (w Words) Bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(w))), 8*len(w))
}

// TextWords returns so many words with a text as C has it, cut short if need be.
func TextWords(text string, count int) Words {
	words := make(Words, count)
	copy(words.Bytes()[:8*count-1], text)
	return words
}
