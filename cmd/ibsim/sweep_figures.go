package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/report"
	"github.com/ibsim/ibsim/cmd/ibsim/internal/sweep"
	"github.com/ibsim/ibsim/scenarios/script"
)

func declareFigureFlags(cmd *cobra.Command, f *sweep.Figures) {
	const plotHelp = "how to draw, as `[figure.]key=value`; the keys are title, width, height, " +
		"x_label, x_scale, x_range, y_label, y_scale, y_range, show, curves and only.AXIS"
	cmd.Flags().Func("plot", plotHelp, func(text string) error {
		f.Plot = append(f.Plot, text)
		return report.CheckPlot(text)
	})
	cmd.Flags().Func("label", "what figures call an axis or one of its values, as `key[=value]=text`", func(text string) error {
		f.Labels = append(f.Labels, text)
		return report.CheckLabel(text)
	})
}

// underlayFigures puts what a run file says of the figures before the flags, which so override it key by key.
func underlayFigures(f *sweep.Figures, file job.Figures) error {
	plot, err := checkedTexts(file.Plot, report.CheckPlot)
	if err != nil {
		return err
	}
	labels, err := checkedTexts(file.Labels, report.CheckLabel)
	f.Plot, f.Labels = slices.Concat(plot, f.Plot), slices.Concat(labels, f.Labels)
	return err
}

func checkedTexts(settings []script.Setting, check func(string) error) (texts []string, err error) {
	for _, s := range settings {
		text := s.Key + "=" + s.Value
		if err := check(text); err != nil {
			return nil, job.Refuse(s, err)
		}
		texts = append(texts, text)
	}
	return texts, nil
}
