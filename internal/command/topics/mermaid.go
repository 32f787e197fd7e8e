package topics

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/partial"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/match"
)

// Mermaid draws no larger graph, unless a page raises these limits.
const (
	mermaidMaxEdges = 500
	mermaidMaxText  = 50_000
)

// A graph has a box for each file or each client of a plan, and a rounded one for each topic.
type graph struct {
	nodes, edges strings.Builder
	ids          map[string]string // by the text that declares the node
	seenEdges    map[string]bool
}

func (g *graph) node(opening, label, closing string) string {
	declaration := opening + `"` + escapeMermaid(label) + `"` + closing
	id, known := g.ids[declaration]
	if !known {
		id = fmt.Sprint("n", len(g.ids)+1)
		g.ids[declaration] = id
		g.nodes.WriteString("  " + id + declaration + "\n")
	}
	return id
}

func (g *graph) user(u model.ListedUse) string {
	if u.Client != nil && u.Client.Name != "" {
		return g.node("[", u.Client.Name+" ("+u.File.Path+")", "]")
	}
	return g.node("[", u.File.Path, "]")
}

func (g *graph) topic(text string) string { return g.node("([", model.ShowUnknowns(text), "])") }

func (g *graph) edge(from, arrow, label, to string) {
	if label != "" {
		arrow += `|"` + escapeMermaid(label) + `"|`
	}
	line := "  " + from + " " + arrow + " " + to + "\n"
	if !g.seenEdges[line] {
		g.seenEdges[line] = true
		g.edges.WriteString(line)
	}
}

// drawMermaid returns a flowchart with arrows from publishers to topics, and from there to whoever
// receives them. A filter that matches no published topic, and an access rule, get a node of their own.
func drawMermaid(uses []model.ListedUse) (text string, edges int) {
	g := &graph{ids: map[string]string{}, seenEdges: map[string]bool{}}
	uses = slices.DeleteFunc(slices.Clone(uses), model.ListedUse.IsUnresolved)
	var filters match.Index[[]int] // of positions in uses
	for i, u := range uses {
		if u.Role == model.Subscribe {
			others, _ := filters.Get(partial.Widen(u.Topic))
			filters.Set(partial.Widen(u.Topic), append(others, i))
		}
	}
	isFed, isDrawn := map[int]bool{}, map[string]bool{}
	for _, u := range uses {
		if u.Role != model.Publish {
			continue
		}
		g.edge(g.user(u), "-->", "", g.topic(u.Topic))
		if isDrawn[u.Topic] {
			continue
		}
		isDrawn[u.Topic] = true
		for _, i := range receivers(&filters, uses, u.Topic) {
			isFed[i] = true
			label := model.ShowUnknowns(uses[i].Topic)
			if label == model.ShowUnknowns(u.Topic) {
				label = ""
			}
			g.edge(g.topic(u.Topic), "-->", label, g.user(uses[i]))
		}
	}
	for i, u := range uses {
		switch {
		case u.Role == model.Subscribe && !isFed[i]:
			g.edge(g.topic(u.Topic), "-->", "", g.user(u))
		case u.Role == model.Allow || u.Role == model.Deny:
			g.edge(g.user(u), "-.->", u.Role.String(), g.topic(u.Topic))
		}
	}
	return "flowchart LR\n" + g.nodes.String() + g.edges.String(), len(g.seenEdges)
}

// receivers returns, in order, the positions of the subscriptions that may get a topic.
func receivers(filters *match.Index[[]int], uses []model.ListedUse, topic string) []int {
	wide := partial.Widen(topic)
	positions := slices.Concat(filters.AppendOverlapping(nil, wide)...)
	slices.Sort(positions)
	// The index took a level such as room{n} for a +, which is too wide.
	return slices.DeleteFunc(positions, func(i int) bool {
		return !partial.Overlaps(topic, partial.Widen(uses[i].Topic)) || !partial.Overlaps(uses[i].Topic, wide)
	})
}

// escapeMermaid writes as an entity each character that Mermaid could take for its own syntax, for Markdown or for HTML.
func escapeMermaid(text string) string {
	letters := []rune(ui.Escape(text))
	isWordAt := func(i int) bool {
		return i >= 0 && i < len(letters) && (unicode.IsLetter(letters[i]) || unicode.IsDigit(letters[i]))
	}
	var b strings.Builder
	for i, r := range letters {
		isPlain := isWordAt(i) || strings.ContainsRune("/+-.,{}()", r) ||
			r == '_' && isWordAt(i-1) && isWordAt(i+1) || r == '$' && isWordAt(i+1) && (i == 0 || letters[i-1] != '$') ||
			r == ' ' && isWordAt(i-1) && !strings.HasSuffix(b.String(), "direction")
		if isPlain {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	if b.Len() == 0 {
		return " " // Mermaid refuses an empty label
	}
	return b.String()
}
