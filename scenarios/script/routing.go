package script

import (
	"cmp"

	"github.com/ibsim/ibsim/fabric/route"
)

func routingParams() []Param {
	return []Param{
		Choice("routing", []string{"auto", "minhop", "ftree"}, "the SM's engine; auto is ftree on generated trees, else minhop"),
	}
}

// router is the routing of a run, which all its SMs share.
type router struct {
	engine   *route.Engine
	fellBack bool
}

// routing refuses an engine that does not suit the fabric as it is cabled.
func (r *Run) routing() route.Engine {
	if r.router.engine != nil {
		return *r.router.engine
	}
	if r.Text("routing") == "auto" {
		r.params.settle("routing", cmp.Or(r.topology.Routing, "minhop"))
	}
	engine := route.Engine{Name: r.Text("routing"), OnFallback: r.noteFallback}
	switch engine.Name {
	case "minhop":
	case "ftree":
		engine.Compute = route.FatTree
		r.Refuse("routing", route.CheckFatTree(r.topology))
	default:
		stopf("the fabric asks for the unknown routing %q", engine.Name)
	}
	r.router.engine = &engine
	return engine
}

func (r *Run) noteFallback(cause error) {
	if !r.router.fellBack {
		r.Warnf("at %v, %v", r.Now(), cause)
	}
	r.router.fellBack = true
}
