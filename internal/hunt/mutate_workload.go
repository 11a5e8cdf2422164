package hunt

import (
	"maps"
	"slices"

	"github.com/ibsim/ibsim/internal/draw"
)

// reseed keeps most of the draws that are no steps, such as settings, and gives all else that is random another seed.
func (u *mutation) reseed() {
	u.Seed = u.d.seed()
	if u.Pins.Plain {
		return
	}
	u.Pins.Ranks = map[draw.Key]int{}
	isStep := u.parent.workload.StepParts()
	for _, drawn := range u.parent.workload.Draws {
		if part, _ := drawn.Part(); !isStep[part] && !u.d.oneIn(8) {
			u.Pins.Ranks[drawn.Key] = drawn.Rank
		}
	}
}

// rank favours the ends of a range, where bugs are.
func (u *mutation) rank(of draw.Drawn) int {
	if of.Of > 8 && u.d.oneIn(4) {
		return pick(u.d, 0, 1, of.Of-1)
	}
	return u.d.IntN(of.Of)
}

// redrawEnd leaves the workload's start as it is, and changes a third of the draws from some point on.
func (u *mutation) redrawEnd() {
	draws := u.parent.workload.Draws
	if len(draws) == 0 {
		return
	}
	draws = draws[len(draws)/3:]
	for _, drawn := range draws[u.d.IntN(len(draws)):] {
		if u.d.oneIn(3) {
			u.Pins.Ranks[drawn.Key] = u.rank(drawn)
		}
	}
}

// lean has the draws of some names tend to one value each. Only many alike fill a window or a pool, and only so do rare values meet.
func (u *mutation) lean() {
	const mostNew = 8
	var firsts []draw.Drawn
	isListed := map[string]bool{}
	for _, drawn := range u.parent.workload.Draws {
		if name := drawn.Name(); !isListed[name] {
			isListed[name], firsts = true, append(firsts, drawn)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(u.Pins.Leanings)) {
		if u.d.oneIn(4) {
			delete(u.Pins.Leanings, name)
		}
	}
	for range min(u.d.IntN(mostNew+1), len(firsts)) {
		model := pick(u.d, firsts...)
		u.Pins.Leanings[model.Name()] = draw.Leaning{Rank: u.rank(model), Percent: pick(u.d, 10, 25, 50, 90)}
	}
}
