package scenarios

import (
	"github.com/ibsim/ibsim/errprofile"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
)

// Traffic brings the subnet up, makes links lossy, sends, and checks what must hold at any drop rate.
func Traffic() script.Scenario {
	return script.Scenario{
		Name:     "traffic",
		About:    "send in a pattern over lossy links, and check what arrives",
		Topology: "fattree:k=4",
		Params: []script.Param{
			script.Choice("transport", []string{"rdm", "rc", "ud"}, "what carries the messages"),
			script.Choice("pattern", []string{"alltoall", "shift", "incast", "pair", "uniform"}, "who sends to whom"),
			script.Int("messages", 10, 0, traffic.MaxMessages, "for each sender-receiver pair; under uniform, for each sender"),
			script.Bytes("bytes", 4096, 0, verbs.MaxMessageBytes, "in a message"),
			script.Int("window", traffic.DefaultWindow, 1, traffic.MaxMessages, "sends that each pair keeps posted*"),
			script.Bool("payload", false, "send real bytes and compare them; the times stay the same"),
			script.Probability("drop", 0, "share of the packets that are lost on leaving a port"),
			script.Float("burst", 0, 0, errprofile.MaxBurst, "ibmgtsim's -drop-rate-var, a run length; 0 for independent losses"),
			script.Text("drop_ports", "all", "where: all, switches, hosts, a random share such as 10%, or names such as H0,leaf1:3"),
			script.PacketKinds("drop_on", "what is dropped (ack includes NAKs)"),
			script.Int("recv_buffers", 0, 0, 1<<30, "buffers that a slow receiver keeps posted; 0 if it keeps up"),
			script.Duration("recv_gap", 0, "its time to repost one buffer"),
		},
		Play: playTraffic,
	}
}

func playTraffic(r *script.Run) {
	lossy, err := r.SelectPorts(r.Text("drop_ports"))
	r.Refuse("drop_ports", err)
	receiver := verbs.Receiver{Buffers: r.Int("recv_buffers"), Gap: r.Duration("recv_gap")}
	r.Refuse("recv_gap", receiver.Validate())

	r.AwaitSubnetUp()
	if drop := r.Float("drop"); drop > 0 {
		for _, port := range lossy {
			port.SetErrProfile(errprofile.Only(r.PacketKinds("drop_on"), errprofile.Drop{Rate: drop, Burst: r.Float("burst")}))
		}
	} else if r.Float("burst") > 0 {
		r.Warnf("burst had no effect: drop is 0")
	}
	traffic.Start(r, traffic.Spec{
		Transport: traffic.Transport(r.Text("transport")), Pattern: traffic.Pattern(r.Text("pattern")),
		Messages: r.Int("messages"), Bytes: r.Int("bytes"), Window: r.Int("window"),
		Receiver: receiver, Payload: r.Bool("payload"),
	}).Check()
}
