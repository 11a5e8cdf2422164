package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/chart"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/results"
)

const (
	fewCurves  = 6 // share a panel, whatever axes they differ on
	mostSheets = 3
)

// sheet is the part of a sweep that one figure shows, and which axes name its curves and its panels.
type sheet struct {
	*designer
	style                style
	kept                 [][]int // for each axis, the values that the style leaves in
	curveAxes, panelAxes []int
	curves, panels       []string
	notes                []string
}

// newSheet has all the points that a style leaves in.
func (d *designer) newSheet(st style) sheet {
	sh := sheet{designer: d, style: st, kept: make([][]int, len(d.sweep.Axes))}
	var only []string
	for axis, a := range d.sweep.Axes {
		if list := st.only[a.Key]; list != "" {
			sh.kept[axis], _ = d.valuesOf(a.Key, list) // newDesigner has tried it
			var names []string
			for _, n := range sh.kept[axis] {
				names = append(names, d.names[axis].inLegend(n))
			}
			only = append(only, strings.Join(names, " or "))
			continue
		}
		for n := range a.Values {
			sh.kept[axis] = append(sh.kept[axis], n)
		}
	}
	if only != nil {
		sh.notes = []string{"It shows only the points with " + strings.Join(only, ", and ") + "."}
	}
	return sh
}

func (s sheet) curveOf(p results.Place) string { return s.namePlace(p, s.curveAxes) }
func (s sheet) panelOf(p results.Place) string { return s.namePlace(p, s.panelAxes) }

func (s sheet) keeps(p results.Place) bool {
	for axis, n := range p {
		if _, found := slices.BinarySearch(s.kept[axis], n); !found {
			return false
		}
	}
	return true
}

func (s sheet) shows(p results.Place) bool {
	return s.keeps(p) && slices.Contains(s.curves, s.curveOf(p)) && slices.Contains(s.panels, s.panelOf(p))
}

// showsCurveOf reports whether the sheet has the curve through a place, though perhaps not the place itself.
func (s sheet) showsCurveOf(p results.Place) bool {
	p = slices.Clone(p)
	p[s.sweep.X] = s.kept[s.sweep.X][0]
	return s.shows(p)
}

// axesBut returns those of which several values are left in, but for one.
func (s sheet) axesBut(except int) []int {
	return slices.DeleteFunc(variedAxes(s.sweep, except), func(axis int) bool { return len(s.kept[axis]) < 2 })
}

// describePlace is such as "transport=rc, drop=0.01".
func describePlace(s *results.Sweep, p results.Place, axes []int) string {
	settings := make([]string, len(axes))
	for i, axis := range axes {
		settings[i] = s.Axes[axis].Key + "=" + s.Axes[axis].Values[p[axis]]
	}
	return strings.Join(settings, ", ")
}

// variedAxes are those with several values, but for one.
func variedAxes(s *results.Sweep, except int) (axes []int) {
	for i, axis := range s.Axes {
		if i != except && len(axis.Values) > 1 {
			axes = append(axes, i)
		}
	}
	return axes
}

// settings are the distinct values that the points have on some axes, in the axes' order.
func (s sheet) settings(axes []int) []string {
	points := slices.DeleteFunc(slices.Clone(s.sweep.Points), func(p results.Point) bool { return !s.keeps(p.Place) })
	slices.SortFunc(points, func(a, b results.Point) int {
		for _, axis := range axes {
			if d := a.Place[axis] - b.Place[axis]; d != 0 {
				return d
			}
		}
		return 0
	})
	names := make([]string, len(points))
	for i, p := range points {
		names[i] = s.namePlace(p.Place, axes)
	}
	return slices.Compact(names)
}

// divide spreads the curves that differ on some axes over panels, and those over a few figures.
// If they are too many for one panel, one axis names the curves and the others the panels.
func (s sheet) divide(axes []int) []sheet {
	whole := s
	whole.curveAxes = axes
	lead := slices.IndexFunc(s.sweep.Axes, func(a results.Axis) bool { return a.Key == s.style.curves })
	if !slices.Contains(axes, lead) {
		lead = -1
		if s.style.curves != allCurves && len(axes) > 1 && len(s.settings(axes)) > fewCurves {
			lead = s.leadAxis(axes)
		}
	}
	if lead >= 0 {
		whole.curveAxes = []int{lead}
		whole.panelAxes = slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return axis == lead })
	}
	allCurves, allPanels := s.settings(whole.curveAxes), s.settings(whole.panelAxes)
	curveSheets := mostSheets
	if len(allPanels) > chart.MaxPanels {
		curveSheets = 1
	}
	curves := spread(allCurves, chart.MaxCurves, curveSheets)
	panels := spread(allPanels, chart.MaxPanels, mostSheets/max(len(curves), 1))

	var sheets []sheet
	for _, whole.curves = range curves {
		for _, whole.panels = range panels {
			whole.notes = slices.Concat(s.notes, partNote(whole.curves, allCurves, "curves"), partNote(whole.panels, allPanels, "panels"))
			sheets = append(sheets, whole)
		}
	}
	return sheets
}

// spread splits names into even groups. Of more than fit, it picks evenly from the first to the last.
func spread(names []string, size, mostGroups int) [][]string {
	if len(names) == 0 {
		return [][]string{nil}
	}
	picked := make([]string, min(len(names), size*mostGroups))
	for i := range picked {
		picked[i] = names[i*(len(names)-1)/max(len(picked)-1, 1)]
	}
	groups := (len(picked) + size - 1) / size
	return slices.Collect(slices.Chunk(picked, (len(picked)+groups-1)/groups))
}

func partNote(part, all []string, what string) []string {
	if len(part) == len(all) {
		return nil
	}
	return []string{fmt.Sprintf("This figure has %d of %d %s; summary.csv has every point.", len(part), len(all), what)}
}

// leadAxis is the one to compare within a panel: the first that fits in a legend, or else the shortest.
// It is never the sweep's X axis, which has the conditions under which the others are compared.
func (s sheet) leadAxis(axes []int) int {
	axes = slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return axis == s.sweep.X })
	excess := func(axis int) int { return max(len(s.kept[axis]), fewCurves) }
	return slices.MinFunc(axes, func(a, b int) int { return excess(a) - excess(b) })
}
