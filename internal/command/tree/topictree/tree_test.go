package topictree_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/pkg/client"
)

func treeOf(topics ...string) *topictree.Tree {
	tree := topictree.New(topictree.DefaultLimits(), true)
	for _, topic := range topics {
		tree.Add(&client.Message{Topic: topic}, topictree.Decoding{})
	}
	return tree
}

// A node is the obvious tree, to check the rows against.
type node struct {
	children map[string]*node
	isTopic  bool
	topictree.Totals
}

func (n *node) add(levels []string) (first bool) {
	if len(levels) == 0 {
		first, n.isTopic = !n.isTopic, true
	} else {
		if n.children[levels[0]] == nil {
			n.children[levels[0]] = &node{children: map[string]*node{}}
		}
		first = n.children[levels[0]].add(levels[1:])
	}
	n.Messages++
	if first {
		n.Topics++
	}
	return first
}

func (n *node) rows(above []string, continues uint32, folded topictree.Folds) (rows []topictree.Row) {
	byLevels := func(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) }
	for i, level := range slices.SortedFunc(maps.Keys(n.children), byLevels) {
		child := n.children[level]
		levels := append(slices.Clip(above), level)
		row := topictree.Row{
			Path: strings.Join(levels, "/"), Level: level, Depth: len(above), Continues: continues,
			Branch: len(child.children) > 0, Totals: child.Totals,
		}
		if i < len(n.children)-1 {
			row.Continues |= 1 << row.Depth
		}
		row.Folded = row.Branch && folded(row.Path)
		rows = append(rows, row)
		if !row.Folded {
			rows = append(rows, child.rows(levels, row.Continues, folded)...)
		}
	}
	return rows
}

func TestRowsAgreeWithAPlainTree(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	levels := []string{"", "a", "a-", "a b", "aa", "b", "家", "\x01"}
	tree := treeOf()
	root := &node{children: map[string]*node{}}
	for i := range 5000 {
		var topic string
		if i%100 == 0 {
			topic = strings.Repeat("deep/", topictree.MaxDepth-2)
		}
		for range 1 + random.IntN(5) {
			topic += levels[random.IntN(len(levels))] + "/"
		}
		topic = topic[:len(topic)-1]
		if topic == "" {
			continue
		}
		got := tree.Add(&client.Message{Topic: topic}, topictree.Decoding{})
		want := root.add(strings.SplitN(topic, "/", topictree.MaxDepth+1))
		if got != want {
			t.Fatalf("adding %q reports new=%t, want %t", topic, got, want)
		}
	}
	for _, folded := range []topictree.Folds{func(string) bool { return false }, func(path string) bool { return len(path)%5 == 3 }} {
		want := root.rows(nil, 0, folded)
		i := 0
		bare := func(r topictree.Row) topictree.Row {
			r.Topic, r.Rate = nil, 0
			return r
		}
		for row := range tree.Outline().Rows("", folded) {
			if bare(row) != want[i] {
				t.Fatalf("row %d is %+v, want %+v", i, row, want[i])
			}
			i++
		}
		if last := tree.Outline().Last(folded); i != len(want) || last != want[i-1].Path {
			t.Fatalf("%d rows that end at %q, want %d", i, last, len(want))
		}
		for i, row := range want {
			for got := range tree.Outline().Rows(row.Path, folded) {
				if bare(got) != row {
					t.Fatalf("starting at %+v gives %+v", row, got)
				}
				break
			}
			for _, n := range []int{-3, -1, 1} {
				if got, want := tree.Outline().Step(row.Path, n, folded), want[max(0, min(i+n, len(want)-1))].Path; got != want {
					t.Fatalf("%d from %q is %q, want %q", n, row.Path, got, want)
				}
			}
		}
	}
}

func TestOddities(t *testing.T) {
	t.Parallel()
	for topics, want := range map[string]map[string]string{
		"home/a/t home/b/t home/b/h home other/x": {},
		"h/a/t h/b/c/t":                {},
		"$SYS/a/t $SYS/b/t $SYS/c/d/t": {},
		"a/Ä/x a/ä/y b/Ä":              {"a/Ä": `differs from "ä" only by letter case`},
		"ON On on": {
			"ON": `differs from "On" only by letter case`, "On": `differs from "on" only by letter case`,
		},
		"/a b/ c//d": {
			"": "empty level: a leading slash", "b/": "empty level: a trailing slash", "c/": "empty level: a double slash",
		},
		"h/a/t h/b/t h/c/d/t": {"h/c/d/t": `odd depth: 4 levels, where most that end in "t" have 3`},
		"h/a/t h/b/t h/t":     {"h/t": `odd depth: 2 levels, where most that end in "t" have 3`},

		"n/1 n/2 n/3 n/4 n/5 n/6 n/7 n/8 n/9 n/x/y": {"n/x/y": `odd depth: 3 levels, where most under "n" have 2`},
	} {
		oddities := treeOf(strings.Fields(topics)...).Names().Oddities()
		got := map[string]string{}
		for _, path := range oddities.Paths() {
			got[path] = oddities.Note(path)
		}
		if diff := cmp.Diff(want, got); diff != "" || oddities.Count != len(want) {
			t.Errorf("%s: %d oddities (-want +got):\n%s", topics, oddities.Count, diff)
		}
	}
}

func TestLimitsSayWhatTheyLeftOut(t *testing.T) {
	t.Parallel()
	tree := topictree.New(topictree.Limits{Topics: 3, Bytes: 800, Payload: 400}, false)
	check := func(topic string, size int, want string) {
		t.Helper()
		tree.Add(&client.Message{Topic: topic, Payload: make([]byte, size)}, topictree.Decoding{})
		var got []string
		for _, sentence := range tree.LeftOut() {
			got = append(got, sentence[:len("messages left out: 1")])
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("after %d bytes on %.10q: %q, want %q", size, topic, got, want)
		}
	}
	check("a", 401, "payloads left out: 1")
	check("a", 400, "")
	check("b", 400, "payloads left out: 1")
	check("a", 0, "payloads left out: 1")
	check("b", 400, "")
	tree.Follow("a")
	check("a", 400, "payloads left out: 1")
	check("a", 0, "payloads left out: 1") // so the one left out is b's
	check("b", 400, "")
	check(strings.Repeat("x", 800), 0, "messages left out: 1")
	check(strings.Repeat("x", 600), 0, "messages left out: 1, payloads left out: 1")
	check("c", 0, "messages left out: 2, payloads left out: 1")
	check("b", 1, "messages left out: 2")
}

func TestTheFollowedTopicHasAHistoryWhenNoOtherCan(t *testing.T) {
	t.Parallel()
	tree := topictree.New(topictree.Limits{Topics: 2, Bytes: 600, Payload: 10}, true)
	tree.Follow("a")
	for i := range 100 {
		tree.Add(&client.Message{Topic: "a", Payload: fmt.Append(nil, i)}, topictree.Decoding{})
		tree.Add(&client.Message{Topic: "b"}, topictree.Decoding{})
	}
	if _, _, history := tree.Follow("a"); len(history) != 60 || history[59].Content != "98" {
		t.Errorf("the followed topic has %v", history)
	}
	for _, topic := range []string{"b", "a"} {
		if _, _, history := tree.Follow(topic); len(history) > 0 {
			t.Errorf("%s has %v", topic, history)
		}
	}
}

func TestRates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tree := treeOf()
		tree.Add(&client.Message{Topic: "stored", Payload: []byte("x"), Retain: true}, topictree.Decoding{})
		for range 200 {
			tree.Add(&client.Message{Topic: "live"}, topictree.Decoding{})
			time.Sleep(100 * time.Millisecond)
		}
		busy := tree.Totals().Rate
		time.Sleep(20 * time.Second)
		idle := tree.Totals().Rate
		tree.Stop()
		if busy != 10 || idle != 0 || tree.Totals().Rate != 5 {
			t.Errorf("%v when busy, %v when idle and %v overall", busy, idle, tree.Totals().Rate)
		}
	})
}
