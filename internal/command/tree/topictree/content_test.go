package topictree_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/pkg/client"
)

func add(tree *topictree.Tree, topic, payload string) {
	tree.Add(&client.Message{Topic: topic, Payload: []byte(payload)}, topictree.Decoding{})
}

func namesOf(tree *topictree.Tree, names topictree.Names) string {
	var all []string
	for topic := range tree.Each(names) {
		all = append(all, topic.Name)
	}
	return strings.Join(all, " ")
}

func TestSearch(t *testing.T) {
	t.Parallel()
	tree := treeOf("z/room42", "z/room42/set", "z/room420", "z/ΟΔΟΣ", "c++")
	add(tree, "h/config", `{"name":"K\u00fcche","of":"Room42","colour":"#ff0000"}`)
	add(tree, "picture", "\xff\xd8room42")
	tree.Add(&client.Message{Topic: "packed", Payload: []byte{0xa1}}, topictree.Decoding{JSON: `{"pump":1}`})
	for text, want := range map[string]string{
		"ROOM42": "h/config z/room42 z/room42/set z/room420, best z/room42",
		"KÜCHE":  "h/config, best h/config",
		"οδος":   "z/ΟΔΟΣ, best z/ΟΔΟΣ",
		"pump":   "packed, best packed",
		"#ff":    "h/config, best h/config",
		"c++":    "c++, best c++",
		"+/+/+":  "z/room42/set, best z/room42/set",
		"Z/#":    ", best ",
	} {
		found, best := tree.Search(t.Context(), tree.Names(), topictree.NewQuery(text))
		if got := namesOf(tree, found) + ", best " + best; got != want {
			t.Errorf("%q finds %q, want %q", text, got, want)
		}
	}
}

func TestOutlineOfMatches(t *testing.T) {
	t.Parallel()
	tree := treeOf("a", "b/x")
	for i := range 1200 {
		add(tree, fmt.Sprint("a/", i, "/t"), "")
		add(tree, fmt.Sprint("a/", i, "/u"), "")
	}
	found, _ := tree.Search(t.Context(), tree.Names(), topictree.NewQuery("+/+/t"))
	outline := tree.OutlineOf(found)
	add(tree, "a/7/t", "")
	rows := slices.Collect(outline.Rows("", func(string) bool { return true }))
	if len(rows) != 1 || rows[0].Topic != nil || rows[0].Topics != 1200 || rows[0].Messages != 1201 {
		t.Errorf("the folded rows are %+v", rows)
	}
	open := func(string) bool { return false }
	got := fmt.Sprintln(outline.Nearest("a/0", open), outline.Nearest("a/0/u", open), outline.Nearest("b", open),
		found.After("a/0/t"), found.After("a/999/t"), found.Before("a"))
	if want := "a/0 a/1/t a/999/t a/1/t a/0/t a/999/t\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestScopes(t *testing.T) {
	t.Parallel()
	tree := treeOf("/x", "a", "a/", "a/b", "a b", "a-", "ab/c")
	for scope, want := range map[topictree.Scope]string{
		{Path: "a"}: "a", {Path: "a", Branch: true}: "a a/ a/b", {Path: "", Branch: true}: "/x", {Path: "ab"}: "", {Path: "a/"}: "a/",
	} {
		if got := namesOf(tree, tree.Names().In(scope)); got != want {
			t.Errorf("%+v holds %q, want %q", scope, got, want)
		}
	}
}

func TestSeries(t *testing.T) {
	t.Parallel()
	for want, payloads := range map[string][]string{
		"=1,2.5,-3, ":                 {"1", "off", "NaN", "Inf", " 2.5 °C", "-3"},
		"b.v=1,2, a=7,7,7, seq=1,2, ": {`{"seq":1,"a":7,"b":{"v":1}}`, `{"a":7,"gone":1}`, `{"seq":2,"a":7,"b":{"v":"2"},"new":1}`},
		"m[T].value=1,3, [0]=4,5, ":   {`{"m":[{"name":"T","value":1}]}`, `{"m":[{"name":"U","value":2},{"name":"T","value":3}]}`, "[4]", "[5]"},
		"=1,2, ":                      {"1", "2", "on"},
		"":                            {"on", "1"},
	} {
		tree := treeOf()
		for _, payload := range payloads {
			add(tree, "t", payload)
		}
		topic, _, history := tree.Follow("t")
		got := ""
		for _, s := range topictree.SeriesOf(history, topic) {
			got += s.Name + "="
			for _, p := range s.Points {
				got += fmt.Sprint(p.Value, ",")
			}
			got += " "
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", payloads, got, want)
		}
	}
}

func TestHistoryKeepsTheStartOfALargePayload(t *testing.T) {
	t.Parallel()
	tree := treeOf()
	large := strings.Repeat("温", 1000)
	kept := func() string {
		_, _, history := tree.Follow("t")
		return history[len(history)-1].Content
	}
	add(tree, "t", large)
	add(tree, "t", large)
	if got := kept(); got != large[:198] {
		t.Errorf("an unfollowed topic keeps %q", got)
	}
	add(tree, "t", large)
	if got := kept(); got != large {
		t.Errorf("the followed topic keeps %d bytes", len(got))
	}
	tree.Follow("other")
	if got := kept(); got != large[:198] {
		t.Errorf("a topic that was followed keeps %d bytes", len(got))
	}
}

func BenchmarkSearch(b *testing.B) {
	tree := treeOf()
	for i := range 100_000 {
		add(tree, fmt.Sprintf("homeassistant/sensor/0x%016x/temperature/config", i), strings.Repeat(`{"Name":"Sensor 17"}`, 10))
	}
	for b.Loop() {
		tree.Search(b.Context(), tree.Names(), topictree.NewQuery("room42"))
	}
}
