package relay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/parley-relay/parley/store"
)

// CanMove reports whether the table has a move from one phase to another.
func CanMove(from, to store.Phase) bool {
	return slices.ContainsFunc(moves, func(m move) bool { return m.to == to && slices.Contains(m.from, from) })
}

// Phases returns every phase that some move leads to.
func Phases() (all []store.Phase) {
	for _, m := range moves {
		all = append(all, m.to)
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// Manual returns the table of moves as the manual shows it: a diagram of the open phases, and then every move.
func Manual() string {
	var diagram, table strings.Builder
	for _, m := range moves {
		var from []string
		for _, phase := range m.from {
			from = append(from, cmp.Or(string(phase), "a new call"))
		}
		fmt.Fprintf(&table, "| %s | %s | %s | %s | %s |\n", m.name, strings.Join(from, ", "), m.to, m.audit, m.lease)
		fmt.Fprintf(&diagram, "    %s --> %s: %s\n", cmp.Or(string(m.from[0]), "[*]"), m.to, m.name)
	}
	return "```mermaid\nstateDiagram-v2\n" + diagram.String() + "```\n\n" +
		"| Move | From | To | Audit entry | The delivery is |\n|---|---|---|---|---|\n" + table.String()
}
