package scenarios

import (
	"errors"
	"slices"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/verbs"
	"github.com/ibsim/ibsim/scenarios/script"
	"github.com/ibsim/ibsim/scenarios/traffic"
)

// Traffic brings the subnet up, makes links lossy, sends, and checks what must hold at any drop rate.
func Traffic() script.Scenario {
	return script.Scenario{
		Name:     "traffic",
		About:    "send in a pattern or from a list over lossy links, and check what arrives",
		Topology: "fattree:k=4",
		Params: slices.Concat([]script.Param{
			script.Choice("transport", []string{"rdm", "rc", "ud"}, "what carries the messages"),
			script.Choice("pattern", []string{"alltoall", "shift", "incast", "pair", "uniform"}, "who sends to whom"),
			script.Int("messages", 10, 0, traffic.MaxMessages, "for each sender-receiver pair; under uniform, for each sender; under load the default is 0, for as many as a steady state takes"),
			script.Bytes("bytes", 4096, 0, verbs.MaxMessageBytes, "in a message"),
			script.Probability("load", 0, "share of each sender's line rate that arrives as payload, in a Poisson process; 0 to send flat out"),
			script.Int("window", traffic.DefaultWindow, 1, traffic.MaxMessages, "sends that each pair keeps posted; under uniform or load, each sender*"),
			script.InputFile("flows", "a CSV file or an htsim connection matrix, to send in place of a pattern"),
			script.OutputFile("flows_out", "a CSV file to write, with the completion time of each flow or pair"),
			slParam(),
			script.Bool("payload", false, "send real bytes and compare them; the times stay the same"),
		}, lossParams(0), []script.Param{
			script.Int("recv_buffers", 0, 0, 1<<30, "buffers that a slow receiver keeps posted; 0 if it keeps up"),
			script.Duration("recv_gap", 0, "its time to repost one buffer"),
		}),
		Play: playTraffic,
	}
}

func slParam() script.Param { return script.Int("sl", 0, 0, 15, "the service level of the messages") }

func playTraffic(r *script.Run) {
	spec := traffic.Spec{
		Transport: traffic.Transport(r.Text("transport")), SL: wire.SL(r.Int("sl")),
		Receiver: verbs.Receiver{Buffers: r.Int("recv_buffers"), Gap: r.Duration("recv_gap")},
		Payload:  r.Bool("payload"), KeepTimes: r.IsSet("flows_out"),
	}
	r.Refuse("recv_gap", spec.Receiver.Validate())
	if spec.List = readFlows(r); spec.List == nil {
		spec.Pattern, spec.Load = traffic.Pattern(r.Text("pattern")), r.Float("load")
		if spec.Load > 0 {
			r.SetDefault("messages", "0")
		}
		spec.Messages, spec.Bytes, spec.Window = r.Int("messages"), r.Int("bytes"), r.Int("window")
	}
	if err := spec.Validate(r); err != nil {
		r.Stopf("%w", err)
	}

	awaitLossySubnet(r)
	r.WarnOfBadRoutes()
	flows := traffic.Start(r, spec)
	defer r.WriteFile("flows_out", flows.WriteCSV) // also when the run is stuck
	defer flows.Report()
	flows.Check()
}

// readFlows returns nil if the traffic is to follow a pattern.
func readFlows(r *script.Run) []traffic.Flow {
	path, text := r.ReadFile("flows")
	if path == "" {
		return nil
	}
	for _, name := range []string{"pattern", "messages", "bytes", "load", "window"} {
		if r.IsSet(name) {
			r.Refuse(name, errors.New("it cannot apply beside flows, whose file says what is sent, and when"))
		}
	}
	list, err := traffic.ReadList(r, path, text)
	if err != nil {
		r.Stopf("%w", err)
	}
	return list
}
