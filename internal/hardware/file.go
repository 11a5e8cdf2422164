package hardware

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/internal/base/spelling"
	"github.com/ibsim/ibsim/internal/base/wirefmt"
	"github.com/ibsim/ibsim/internal/param"
	"github.com/ibsim/ibsim/sim/vtime"
)

//go:embed profiles/*.conf
var files embed.FS

// The bounds of a profile, which keep all times and credits within their types.
const (
	MaxDelay       = vtime.Second
	MinBufferBytes = (wire.MaxMTU + wirefmt.MostHeaders + 63) / 64 * 64 // the largest packet, in whole credits
	MaxBufferBytes = 1 << 30

	// MinMessageRate refuses a rate that was typed in millions, as perftest prints it.
	MinMessageRate = 1e4
	MaxMessageRate = 1e11

	MinGbps = 0.1
	MaxGbps = 1e6
)

// keys binds the keys of a profile's file to its fields.
func (p *Profile) keys() *param.Set {
	s, h := new(param.Set), &p.Host
	param.Duration(s, &h.Post, "post", 0, MaxDelay, "")
	param.Duration(s, &h.Completion, "completion", 0, MaxDelay, "")
	param.FloatOrZero(s, &h.Copy, "copy_gbps", MinGbps, MaxGbps, "")
	param.Duration(s, &h.Registration, "registration", 0, MaxDelay, "")
	param.Bytes(s, &h.InlineBytes, "inline", 0, wire.MaxMTU, "")
	param.Duration(s, &h.PCIeLatency, "pcie_latency", 0, MaxDelay, "")
	param.FloatOrZero(s, &h.PCIeRead, "pcie_read_gbps", MinGbps, MaxGbps, "")
	param.FloatOrZero(s, &h.PCIeWrite, "pcie_write_gbps", MinGbps, MaxGbps, "")
	param.Duration(s, &h.AdapterDelay, "adapter_delay", 0, MaxDelay, "")
	param.FloatOrZero(s, &h.MaxMessageRate, "max_message_rate", MinMessageRate, MaxMessageRate, "packets a second")
	param.Int(s, &p.MinTimeout, "min_timeout", 0, 31, "a code: the wait is 4.096us x 2^min_timeout")
	param.Bool(s, &p.OutOfOrder, "out_of_order", "")
	param.FloatOrZero(s, &h.Interconnect, "server_gbps", MinGbps, MaxGbps, "")
	param.Duration(s, &p.SwitchDelay, "switch_delay", 0, MaxDelay, "")
	param.Bytes(s, &p.BufferBytes, "buffer", MinBufferBytes, MaxBufferBytes, "")
	param.Choice(s, &p.FEC, "fec", fecWords, "the link's code")
	param.Duration(s, &p.FECDelay, "fec_delay", 0, MaxDelay, "")
	param.Bool(s, &p.LinkRetry, "link_retry", "")
	param.Duration(s, &p.AgentDelay, "agent_delay", 0, vtime.Hour, "")
	return s
}

// parse splits a profile's file into its settings. It checks their form, and Apply their keys and values.
func parse(path, text string) ([]param.Setting, error) {
	var settings []param.Setting
	for i, line := range strings.Split(lineEnds.Replace(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line == "" || line == "---" { // a profile may be saved as YAML
			continue
		}
		origin := fmt.Sprintf("%s:%d", path, i+1)
		at := strings.IndexAny(line, "=:")
		if at < 0 {
			return nil, fmt.Errorf("%s: expected a key and its value, such as post = 100ns", origin)
		}
		s := param.Setting{Key: spelling.Key(line[:at]), Value: strings.Trim(strings.TrimSpace(line[at+1:]), `"'`), Origin: origin}
		if twin := slices.IndexFunc(settings, func(other param.Setting) bool { return other.Key == s.Key }); twin >= 0 {
			return nil, fmt.Errorf("%s: %s is set already, at %s", origin, s.Key, settings[twin].Origin)
		}
		settings = append(settings, s)
	}
	if settings == nil {
		return nil, fmt.Errorf("%s: the profile sets nothing", path)
	}
	return settings, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// The names that stand for no one generation.
const (
	Auto  = "auto"  // each port has the profile of its link's speed
	Ideal = "ideal" // hosts, agents and the SM take no time
)

// Names returns those of the built-in profiles: the generations from the oldest on, and Ideal.
func Names() []string {
	var names []string
	for speed := wire.SDR; speed <= wire.XDR; speed++ {
		names = append(names, nameOf(speed))
	}
	return append(names, Ideal)
}

func nameOf(speed wire.Speed) string { return strings.ToLower(speed.String()) }

// IsBuiltIn reports whether a value of the parameter hardware is Auto or one of Names, in any case, and so no file.
func IsBuiltIn(value string) bool {
	name := strings.ToLower(strings.TrimSpace(value))
	return name == Auto || slices.Contains(Names(), name)
}

// Text returns the file of a built-in profile, or "" if there is none of that name.
func Text(name string) string {
	text, _ := files.ReadFile("profiles/" + strings.ToLower(name) + ".conf")
	return string(text)
}

// builtIn parses the files once, as a hunt plays thousands of runs.
var builtIn = sync.OnceValue(func() map[string]Profile {
	profiles := map[string]Profile{}
	for _, name := range Names() {
		p := Profile{Name: name}
		settings, err := parse(name, Text(name))
		if err == nil {
			err = p.keys().Apply(settings...)
		}
		if err != nil {
			panic(err)
		}
		profiles[name] = p
	}
	return profiles
})
