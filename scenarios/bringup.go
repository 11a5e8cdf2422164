package scenarios

import "github.com/ibsim/ibsim/scenarios/script"

// Bringup only brings the subnet up, and checks by the switches' tables that all hosts reach each other.
func Bringup() script.Scenario {
	return script.Scenario{
		Name:     "bringup",
		About:    "bring the subnet up, and check that all hosts reach each other",
		Topology: "fattree:k=4",
		Play:     playBringup,
	}
}

func playBringup(r *script.Run) {
	const name = "all hosts reach each other"
	r.AwaitSubnetUp()

	hosts, longest := r.Hosts(), 0
	walk := func(from, to *script.Host) bool {
		path, err := from.PathTo(to)
		if longest = max(longest, len(path)); err != nil {
			return r.Check(name, false, "not from %v to %v: %v", from, to, err)
		}
		return true
	}
	// A switch forwards by destination alone, so its first host can stand for the
	// others, once they reach that one.
	first := map[script.Node]*script.Host{}
	for _, from := range hosts {
		targets, leaf := hosts, from.Remote().Node()
		if first[leaf] != nil {
			targets = []*script.Host{first[leaf]}
		} else if leaf.IsSwitch() {
			first[leaf] = from
		}
		for _, to := range targets {
			if !walk(from, to) {
				return
			}
		}
	}
	r.Check(name, true, "%d hosts, at most %d links apart", len(hosts), longest)
}
