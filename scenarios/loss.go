package scenarios

import (
	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/scenarios/script"
)

// lossParams are those of a scenario that calls awaitLossySubnet.
func lossParams() []script.Param {
	return []script.Param{
		script.Probability("drop", 0, "share of the packets that are lost on leaving a port"),
		script.Float("burst", 0, 0, errprofile.MaxBurst, "ibmgtsim's -drop-rate-var, a run length; 0 for independent losses"),
		script.Text("drop_ports", "all", "where: all, switches, hosts, a random share such as 10%, or names such as H0,leaf1:3"),
		script.PacketKinds("drop_on", "what is dropped (ack includes NAKs)"),
	}
}

// awaitLossySubnet lets the subnet come up, and then spoils its links.
func awaitLossySubnet(r *script.Run) {
	lossy, err := r.SelectPorts(r.Text("drop_ports"))
	r.Refuse("drop_ports", err)
	r.AwaitSubnetUp()
	if drop := r.Float("drop"); drop > 0 {
		for _, port := range lossy {
			port.SetErrProfile(errprofile.Only(r.PacketKinds("drop_on"), errprofile.Drop{Rate: drop, Burst: r.Float("burst")}))
		}
	} else if r.Float("burst") > 0 {
		r.Warnf("burst had no effect: drop is 0")
	}
}
