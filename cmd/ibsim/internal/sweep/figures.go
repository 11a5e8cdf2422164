package sweep

import (
	"slices"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/pb"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/report"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/store"
)

// Figures says how to draw a sweep, which is no part of its experiment. Of two texts about one thing, the later counts.
type Figures struct {
	Plot, Labels []string // each as after its flag
}

func (f Figures) texts() []string { return slices.Concat(f.Plot, f.Labels) }

// IsEmpty reports whether it leaves all to the defaults.
func (f Figures) IsEmpty() bool { return len(f.texts()) == 0 }

func (f Figures) addTo(r *pb.Request) {
	r.Plot, r.Labels = movedToEnd(r.Plot, f.Plot), movedToEnd(r.Labels, f.Labels)
}

func movedToEnd(earlier, later []string) []string {
	return append(slices.DeleteFunc(slices.Clone(earlier), func(text string) bool { return slices.Contains(later, text) }), later...)
}

// Redraw is Report with further wishes for the figures, which the folder then keeps. It refuses one that fits nothing.
func Redraw(f *store.Folder, wishes Figures) (found *results.Sweep, err error) {
	if wishes.IsEmpty() {
		return Report(f, nil)
	}
	err = store.Exclusively(f.Dir, func() error {
		if err := f.CheckBuilds(); err != nil {
			return err
		}
		err := f.Amend(func(m *pb.Manifest) (err error) {
			wishes.addTo(m.Request)
			f.Manifest = m
			found, err = results.WriteCSVs(f)
			if err != nil {
				return err
			}
			return report.CheckWishes(found, wishes.texts())
		})
		if err != nil {
			return err
		}
		return report.WriteSweep(f.Dir, found)
	})
	return found, err
}
