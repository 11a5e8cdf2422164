package errprofile

import (
	"math"

	"github.com/ibsim/ibsim/internal/base/countdown"
	"github.com/ibsim/ibsim/sim"
)

// BitErrors garbles a packet if any of its bits is hit, each with probability Rate.
// Rate is what remains after the link's error correction and retry: mlxlink's Symbol BER.
type BitErrors struct{ Rate float64 }

// Start implements Profile.
func (b BitErrors) Start(random *sim.Stream) (Judge, error) {
	return b.startCounted(random, new(countdown.Set))
}

func (b BitErrors) startCounted(random *sim.Stream, set *countdown.Set) (Judge, error) {
	if err := checkProbability("the bit-error rate", b.Rate); err != nil {
		return nil, err
	}
	logIntactByte := 8 * math.Log1p(-b.Rate) // 1-Rate itself would round a rate like 1e-17 away
	bytes := set.New(8*b.Rate, func() (int64, bool) { return countdown.Geometric(logIntactByte, random.Float64()) })
	return func(p Packet) Verdict { return garbleIf(bytes.Hit(int64(p.Bytes))) }, nil
}

func garbleIf(hit bool) Verdict {
	if hit {
		return Garble
	}
	return Pass
}

// RawBitErrors hits each bit on the cable with probability Rate: mlxlink's Raw Physical BER. The link's FEC
// corrects what it can. The link resends the rest if it has retry, and else the packet is garbled.
type RawBitErrors struct{ Rate float64 }

// Start implements Profile.
func (b RawBitErrors) Start(random *sim.Stream) (Judge, error) {
	return b.startCounted(random, new(countdown.Set))
}

func (b RawBitErrors) startCounted(random *sim.Stream, set *countdown.Set) (Judge, error) {
	if err := checkProbability("the raw bit-error rate", b.Rate); err != nil {
		return nil, err
	}
	odds := oddsOn(Link{}, b.Rate)
	losses := set.New(-odds.logSurvives, func() (int64, bool) { return countdown.Geometric(odds.logSurvives, random.Float64()) })
	retries := set.New(odds.retries, func() (int64, bool) { return countdown.Geometric(math.Log1p(-odds.retries), random.Float64()) })
	return func(p Packet) Verdict {
		if p.Link != odds.link {
			odds = oddsOn(p.Link, b.Rate)
			losses.Rate, retries.Rate = -odds.logSurvives, odds.retries
			losses.Forget()
			retries.Forget()
		}
		// Packets are not aligned with blocks. One is lost with any block that it touches,
		// but neighbours share a block's retries, so each has only its own bits' part of them.
		bits := 8 * int64(p.Bytes)
		touched := bits + int64(odds.link.BlockBits()) - 1
		return garbleIf(losses.Hit(touched)) | retried(retries.Hits(bits, maxRetries))
	}, nil
}

// linkTries is how often a link with retry sends one block, before it gives up and loses the packets in it.
const linkTries = 8

// bitOdds is what a raw error rate does to the blocks of one link, shared out among their bits.
type bitOdds struct {
	link        Link
	logSurvives float64 // of the chance to get through in the end
	retries     float64 // their mean number
}

func oddsOn(link Link, rawRate float64) bitOdds {
	fails, retries := link.blockErrorRate(rawRate), 0.0
	allFail := fails
	for try := 1; link.Retry && try < linkTries; try++ {
		retries += allFail
		allFail *= fails
	}
	bits := float64(link.BlockBits())
	return bitOdds{link, math.Log1p(-allFail) / bits, retries / bits}
}
