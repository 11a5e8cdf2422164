package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibsim/ibsim/cmd/ibsim/internal/job"
	"github.com/ibsim/ibsim/fabric/netfile"
	"github.com/ibsim/ibsim/fabric/topo"
)

type topoFlags struct {
	json      bool
	export    func(*topo.Topology) string
	servers   bool
	cables    string
	serverMap string
	ibnlPath  []string
}

func topoCommand() *cobra.Command {
	var flags topoFlags
	cmd := &cobra.Command{
		Use:   "topo FABRIC",
		Short: "Describe or export a topology file or a generated fabric",
		Long: `Describe a topology file or a generated fabric: its counts, link rates, slow or narrow
links, separate subnets, servers and rails. Or export it: as a net file, for Graphviz,
or as a list of its cables' delays.

Files: the output of ibnetdiscover, also with -g or -p; ibdiagnet's .ibnetdiscover file;
the classic ibsim's net files; ibdm's .topo files; the ns-3 topologies of HPCC and SimAI.
Generators, with their defaults; each also takes speed and width:
  star:hosts=2
  fattree:k=4
  leafspine:leaves=4,spines=2,hosts_per_leaf=4,links=1
  rail:servers=32,rails=8,k=64,servers_per_leaf=32,oversubscription=1
  torus:dims=4x4,hosts=1,links=1
  dragonfly:a=4,p=2,h=2,g=9        g is a*h+1 unless set
  ibdm-demo`,
		Example: "  ibsim topo cluster.topo\n  ibsim topo fattree:k=16,speed=NDR --json\n" +
			"  ibsim topo torus:dims=4x4 --format dot | neato -Tsvg >torus.svg",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one topology file or generator; see ibsim topo --help")
			}
			return flags.show(args[0])
		},
	}
	cmd.Flags().BoolVar(&flags.json, "json", false, "print the description as a JSON object")
	cmd.Flags().Func("format", "print the whole fabric in this `format`: ibnetdiscover, dot or cables", flags.parseFormat)
	cmd.Flags().StringVar(&flags.cables, "cables", "", "take the cables' lengths or delays from this `file`, as the parameter cables does")
	cmd.Flags().BoolVar(&flags.servers, "servers", false, "list each server's hosts, with their rails and leaves")
	cmd.Flags().StringVar(&flags.serverMap, "server-map", "", "take the servers' adapters from this `file`, as the parameter server_map does")
	addIBNLPathFlag(cmd, &flags.ibnlPath)
	return cmd
}

func (f *topoFlags) parseFormat(name string) error {
	formats := map[string]func(*topo.Topology) string{"ibnetdiscover": formatNetFile, "dot": formatDOT, "cables": formatCables}
	f.export = formats[strings.ToLower(name)]
	if f.export == nil {
		return errors.New("expected ibnetdiscover or dot, or cables")
	}
	return nil
}

func (f *topoFlags) show(spec string) error {
	if f.json && f.export != nil {
		return errors.New("give either --json or --format")
	}
	if f.servers && f.export != nil {
		return errors.New("give either --servers or --format")
	}
	t, err := job.LoadTopology(spec, os.Stderr, f.ibnlPath...)
	if err == nil && f.cables != "" {
		err = loadCables(t, f.cables)
	}
	if err != nil {
		return err
	}
	servers, err := findServers(t, f.serverMap)
	switch {
	case err != nil:
	case f.export != nil:
		_, err = fmt.Print(f.export(t))
	case f.servers && !f.json:
		_, err = fmt.Print(countServers(servers).table())
	default:
		err = printReport(takeCensus(t, countServers(servers)), f.json)
	}
	return err
}

func formatNetFile(t *topo.Topology) string {
	text, warnings := netfile.Format(t)
	printWarnings(warnings)
	return text
}

func printWarnings(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
}
