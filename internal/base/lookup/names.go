package lookup

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/ibsim/ibsim/fabric/topo"
	"github.com/ibsim/ibsim/fabric/wire"
)

// madeFromGUID fits the ids that tools make up, such as H-e09d7303007a4bd8.
var madeFromGUID = regexp.MustCompile(`^([A-Za-z]+-?|0x)?[0-9a-fA-F]{16}$`)

// managedSwitch fits the description of a managed Mellanox switch, such as MF0;leaf04:MQM9701/U1.
// Its groups are the switch's host name and, in a director, the slot.
var managedSwitch = regexp.MustCompile(`^MF\d;([^:]+):[^/]*((?:/[^/]+)*?)(?:/U\d+)?$`)

// NameNodes gives a Name to each of a fabric's nodes whose id is made from its GUID. That is its
// description, shortened for a managed switch, with the id beside it if it fits other nodes too.
func NameNodes(nodes []*topo.Node) {
	candidates := make([][]string, len(nodes))
	bearers := map[string]int{}
	for i, n := range nodes {
		candidates[i] = namesFrom(n.Description)
		for _, name := range Distinct(append([]string{n.ID, strings.TrimSpace(n.Description)}, candidates[i]...)) {
			bearers[name]++
		}
	}
	for i, n := range nodes {
		names := candidates[i]
		if len(names) == 0 || n.Description == n.ID || !madeFromGUID.MatchString(n.ID) {
			continue
		}
		n.Name = names[0] + " (" + n.ID + ")"
		if unique := slices.IndexFunc(names, func(name string) bool { return bearers[name] == 1 }); unique >= 0 {
			n.Name = names[unique]
		}
	}
}

// namesFrom returns what a node of that description could be called, the shortest first.
// The names are fit for one line of a table, and for a list such as Finder reads.
func namesFrom(description string) []string {
	separates := func(r rune) bool { return r == ',' || r == '=' || r == ' ' || !unicode.IsPrint(r) }
	plain := strings.TrimLeft(strings.Join(strings.FieldsFunc(description, separates), " "), "@ ")
	if plain == "" {
		return nil
	}
	if m := managedSwitch.FindStringSubmatch(plain); m != nil {
		return []string{m[1] + m[2], plain}
	}
	return []string{plain}
}

// hostNames returns the host name in an adapter's description, as "luna-0533" of
// "luna-0533 mlx5_7", with and without its domain. Linux writes those two words.
func hostNames(n *topo.Node) []string {
	words := strings.Fields(n.Description)
	if n.Type != wire.CA || len(words) != 2 {
		return nil
	}
	short, _, _ := strings.Cut(words[0], ".")
	return slices.Compact([]string{words[0], short})
}

// Distinct keeps the first of equal items.
func Distinct[T comparable](items []T) []T {
	return DistinctBy(items, func(item T) T { return item })
}

// DistinctBy keeps the first of the items that have one key.
func DistinctBy[T any, K comparable](items []T, key func(T) K) []T {
	seen := map[K]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		again := seen[key(item)]
		seen[key(item)] = true
		return again
	})
}
