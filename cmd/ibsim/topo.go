package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

func topoCommand() *cobra.Command {
	var asJSON bool
	var ibnlPath []string
	cmd := &cobra.Command{
		Use:   "topo FABRIC",
		Short: "Describe a topology file or a generated fabric",
		Long: `Describe a topology file or a generated fabric.

Files: the output of ibnetdiscover, the classic ibsim's net files, ibdm's .topo files.
Generators, with their defaults; each also takes speed and width:
  star:hosts=2
  fattree:k=4
  leafspine:leaves=4,spines=2,hosts_per_leaf=4,links=1
  ibdm-demo`,
		Example: "  ibsim topo cluster.topo\n  ibsim topo fattree:k=16,speed=NDR --json",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one topology file or generator; see ibsim topo --help")
			}
			t, err := job.LoadTopology(args[0], os.Stderr, ibnlPath...)
			if err != nil {
				return err
			}
			if !asJSON {
				_, err = fmt.Print(takeCensus(t))
				return err
			}
			encoder := json.NewEncoder(os.Stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(takeCensus(t))
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the counts as a JSON object")
	addIBNLPathFlag(cmd, &ibnlPath)
	return cmd
}

func addIBNLPathFlag(cmd *cobra.Command, path *[]string) {
	cmd.Flags().Func("ibnl-path", "`folders` with the .ibnl files that an ibdm topology needs, listed as in PATH", func(list string) error {
		if list == "" {
			return errors.New("expected a folder")
		}
		*path = append(*path, filepath.SplitList(list)...)
		return nil
	})
}

type census struct {
	Switches int         `json:"switches"`
	CAs      int         `json:"cas"`
	Routers  int         `json:"routers"`
	Links    int         `json:"links"`
	Hosts    int         `json:"hosts"`
	Rates    []rateCount `json:"rates"`
}

type rateCount struct {
	Rate  string  `json:"rate"`
	Gbps  float64 `json:"gbps"`
	Links int     `json:"links"`
}

func takeCensus(t *topo.Topology) census {
	nodes, ends := map[wire.NodeType]int{}, map[wire.Rate]int{}
	for _, n := range t.Nodes {
		nodes[n.Type]++
		for p := range n.Cabled() {
			ends[p.Rate]++
		}
	}
	c := census{
		Switches: nodes[wire.Switch], CAs: nodes[wire.CA], Routers: nodes[wire.Router],
		Hosts: len(t.Ports((*topo.Port).IsHost)), Rates: []rateCount{},
	}
	fastestFirst := func(a, b wire.Rate) int {
		return cmp.Or(cmp.Compare(b.Gbps(), a.Gbps()), cmp.Compare(b.Speed, a.Speed))
	}
	for _, rate := range slices.SortedFunc(maps.Keys(ends), fastestFirst) {
		c.Links += ends[rate] / 2
		c.Rates = append(c.Rates, rateCount{rate.String(), rate.Gbps(), ends[rate] / 2})
	}
	return c
}

func (c census) String() string {
	text := fmt.Sprintf("switches  %d\nCAs       %d\nrouters   %d\nhosts     %d\nlinks     %d\n", c.Switches, c.CAs, c.Routers, c.Hosts, c.Links)
	for _, r := range c.Rates {
		text += fmt.Sprintf("  %d at %s (%.4g Gb/s)\n", r.Links, r.Rate, r.Gbps)
	}
	return text
}
