package script

import "github.com/ibsim/ibsim/internal/nodes"

// Totals lets a test miscount.
func (r *Run) Totals() *nodes.Totals { return r.subnet.Totals() }
