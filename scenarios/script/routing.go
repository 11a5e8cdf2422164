package script

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsim/ibsim/fabric/route"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
	"github.com/ibsim/ibsim/nodes/sm"
)

func builtInRoutings() []string { return []string{"auto", "minhop", "updn", "ftree", "file"} }

func routingParam(words []string) Param {
	return Choice("routing", words, "the SM's engine; auto is ftree on a fat tree, else minhop if that has no credit loop, else updn")
}

func routingParams() []Param {
	return []Param{
		routingParam(builtInRoutings()),
		Text("updn_roots", "auto", "the switches at the top of updn; auto is the top of a tree, or the centre of another fabric"),
		InputFile("lfts", "an opensm-lfts.dump or the output of dump_fts, whose LIDs and tables to use; it implies routing=file"),
	}
}

// commonParams is CommonParams, with the scenario's engines among the routings.
func (s Scenario) commonParams() ([]Param, error) {
	words := builtInRoutings()
	for _, e := range s.Engines {
		if !paramName.MatchString(e.Name) || slices.Contains(words, e.Name) || e.Compute == nil {
			return nil, fmt.Errorf("the routing engine %q needs a Compute, and a Name of its own, of lower-case letters, digits and _", e.Name)
		}
		words = append(words, e.Name)
	}
	params := CommonParams()
	params[slices.IndexFunc(params, func(p Param) bool { return p.Name == "routing" })] = routingParam(words)
	return params, nil
}

// router is the routing of a run, which all its SMs share.
type router struct {
	own       []route.Engine // the scenario's
	engine    *route.Engine
	isAuto    bool // nobody has chosen the engine
	fallbacks int
	used      []string // the engines whose tables the subnet has had since it came up, in order
}

// outsideEngine stands in a result for whichever engine a real SM ran.
const outsideEngine = "outside SM"

// routesAnyFabric is false for a dump and for a scenario's own engine, which may fail or be wrong.
func (r *Run) routesAnyFabric() bool {
	return slices.Contains([]string{"auto", "minhop", "updn", "ftree"}, r.Text("routing"))
}

// routing refuses an engine that does not suit the fabric as it is cabled. A dump also sets lmc.
func (r *Run) routing() route.Engine {
	if r.router.engine != nil {
		return *r.router.engine
	}
	r.settleRouting()
	r.router.isAuto = r.Text("routing") == "auto"
	engine := r.namedEngine(r.Text("routing"))
	r.params.settle("routing", engine.Name)
	if !r.routesAnyFabric() {
		r.Metric(fallbackMetric, 0)
	}
	onFallback := engine.OnFallback
	engine.OnFallback = func(cause error) {
		r.noteFallback(cause)
		if onFallback != nil {
			onFallback(cause)
		}
	}
	r.router.engine = &engine
	return engine
}

// noteRouted records the engine whose tables an SM is about to write.
func (s *SM) noteRouted(engine string) {
	r := s.run
	if s.engine != "" && s.engine != engine {
		s.report(sm.Event{At: r.Now(), Kind: sm.Routed, State: s.Role(), Text: fmt.Sprintf("now routes by %s, in place of %s", engine, s.engine)})
	}
	s.engine = engine
	routers := []*SM{s}
	if !r.up.Done() { // tables for a subnet that was seen only in part do not count
		r.router.used = nil
		routers = slices.DeleteFunc(r.SMs(), func(other *SM) bool { return other.engine == "" || !other.IsMaster() })
	}
	for _, master := range routers {
		if !slices.Contains(r.router.used, master.engine) {
			r.router.used = append(r.router.used, master.engine)
		}
	}
	if r.router.isAuto {
		r.params.settle("routing", soleEngine(r.router.used))
	}
}

// soleEngine returns the setting that gives a run these engines again.
func soleEngine(used []string) string {
	if len(used) == 1 {
		return used[0]
	}
	return "auto"
}

// routingUsed names the engines for the result. It is empty if no SM has routed.
func (r *Run) routingUsed() string {
	used := slices.Clone(r.router.used)
	if r.served != nil && r.served.guests.WroteTables() {
		used = append(used, outsideEngine)
	}
	return strings.Join(used, ", ")
}

// settleRouting applies what implies an engine. That outweighs the scenario's default, but not the user's word.
func (r *Run) settleRouting() {
	hasDump, hasRoots := r.params.path("lfts", InputFileKind) != "", !strings.EqualFold(r.Text("updn_roots"), "auto")
	isAuto := r.Text("routing") == "auto"
	switch {
	case !isAuto && r.params.lookUp("routing").given.Origin != defaultsOrigin:
	case hasDump:
		r.params.settle("routing", "file")
	case hasRoots:
		r.params.settle("routing", "updn")
	case isAuto && len(r.router.own) > 0:
		r.params.settle("routing", r.router.own[0].Name)
	}
	// These are no errors, so that one set of settings can serve to compare engines.
	name := r.Text("routing")
	if hasDump && name != "file" {
		r.Warnf("lfts had no effect: routing is %s, not file", name)
	}
	if hasRoots && name != "updn" {
		r.Warnf("updn_roots had no effect: routing is %s, not updn", name)
	}
}

func (r *Run) namedEngine(name string) route.Engine {
	switch name {
	case "auto":
		return route.Auto(r.topology)
	case "minhop":
		return route.Engine{Name: name}
	case "updn":
		return route.Engine{Name: name, Compute: route.UpDown(r.upDownRoots()...)}
	case "ftree":
		r.Refuse("routing", route.CheckFatTree(r.topology))
		return route.Engine{Name: name, Compute: route.FatTreeFor(r.topology)}
	case "file":
		return r.readDump()
	}
	i := slices.IndexFunc(r.router.own, func(e route.Engine) bool { return e.Name == name })
	if i < 0 {
		stopf("the fabric asks for the unknown routing %q", name)
	}
	return r.router.own[i]
}

func (r *Run) upDownRoots() (roots []wire.GUID) {
	list := r.Text("updn_roots")
	if strings.EqualFold(list, "auto") {
		return nil
	}
	named, err := findEach(list, r.topology.Find)
	r.Refuse("updn_roots", err)
	for _, n := range named {
		if n.Type != wire.Switch {
			r.Refuse("updn_roots", fmt.Errorf("%q is not a switch", n.ID))
		}
		roots = append(roots, n.GUID)
	}
	return roots
}

func (r *Run) readDump() route.Engine {
	path, text := r.ReadFile("lfts")
	if path == "" {
		r.Refuse("routing", errors.New("that needs lfts, the file with the tables"))
	}
	dump, err := route.ReadDump(path, text, topo.Reachable(r.smPort))
	must(err)
	if r.IsSet("lmc") && r.Int("lmc") != int(dump.LMC) {
		r.Refuse("lmc", fmt.Errorf("the tables in %s are for LMC %d", path, dump.LMC))
	}
	must(r.params.set([]Setting{{Key: "lmc", Value: strconv.Itoa(int(dump.LMC)), Origin: path}}))
	for _, warning := range dump.Warnings {
		r.Warnf("%s", warning)
	}
	return dump.Engine
}

// fallbackMetric shows, also where warnings do not, that some of a run's figures are another engine's.
const fallbackMetric = "routing_fallbacks"

func (r *Run) noteFallback(cause error) {
	if r.router.fallbacks++; r.router.fallbacks == 1 {
		r.Warnf("at %v, %v", r.Now(), cause)
	}
	r.Metric(fallbackMetric, float64(r.router.fallbacks))
}
