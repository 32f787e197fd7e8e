package acl_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/pkg/match"
)

func load(text string, syntax match.Rules) (*acl.List, *acl.Guard, error) {
	list, err := acl.Parse(&textfile.File{Path: "rules", Text: text})
	if err != nil {
		return nil, nil, err
	}
	guard, err := list.Guard(syntax)
	return list, guard, err
}

func guardOf(t testing.TB, text string) *acl.Guard {
	t.Helper()
	_, guard, err := load(text, match.Rules{Exclusive: true})
	if err != nil {
		t.Fatal(err)
	}
	return guard
}

const (
	bySubject = "topic anonymous\npattern by/%u\nuser CN=meter, O=Plant\ntopic subject\n" +
		"user meter\ntopic name\nuser O=Gone,CN=meter\n"
	roles = "artemis_roles:\n- {user: 'C = DE, cn=meter', topic: a/#, type: 'send,consume'}\n" +
		"- {user: meter, topic: b, type: 'send,consume'}\n"
)

func TestWhoMayDoWhat(t *testing.T) {
	for _, c := range []struct {
		rules           string
		client          acl.Client
		allowed, denied string
	}{
		{"pattern %c/#", acl.Client{ID: "a"}, "a a/b", "b"},
		{"pattern %c/#", acl.Client{ID: "$SYS"}, "", "$SYS/broker"},
		{"pattern %c/#", acl.Client{ID: "$exclusive"}, "", "a $exclusive/a"},
		{"pattern $%c/#", acl.Client{ID: "exclusive"}, "", "a"},
		{"pattern $%c/g/#", acl.Client{ID: "share"}, "", "a"},
		{"pattern $SYS/%c", acl.Client{ID: "a"}, "$SYS/a", "$SYS/b"},
		{"pattern d/%c/#\npattern deny d/%c/secret", acl.Client{ID: "a"}, "d/a/x", "d/a/secret"},
		{"pattern d/%c/#\npattern deny d/%c/secret", acl.Client{ID: "a/secret"}, "", "d/a/secret"},
		{"pattern #\npattern deny %c/secret", acl.Client{ID: "$share"}, "", "a"},
		{"pattern #\npattern deny %c/secret", acl.Client{ID: "$queue"}, "", "a"},
		{"pattern #\npattern deny %c/secret", acl.Client{ID: strings.Repeat("x", 65535)}, "", "a"},
		{"topic own\npattern all\npattern d/%c", acl.Client{ID: "+"}, "own", "all d/x"},
		{"pattern all\npattern d/%u", acl.Client{Name: "#", ID: "a"}, "", "all d/x"},
		{"pattern %u/%c", acl.Client{Name: "%c", ID: "%u"}, "%c/%u", "%u/%u %c/%c"},
		{"pattern d/%u", acl.Client{ID: "a"}, "", "d/ d/%u d/a"},
		{bySubject, acl.Client{Subject: "CN=meter,O=Plant", ID: "a"}, "subject by/meter", "name anonymous"},
		{bySubject, acl.Client{Subject: "CN=meter,O=Other", ID: "a"}, "name by/meter", "subject anonymous"},
		{bySubject, acl.Client{Subject: "CN=meter,O=Gone", ID: "a"}, "by/meter", "name"},
		{bySubject, acl.Client{Subject: `CN=CN=meter\, O=Plant`, ID: "a"}, "", "subject name anonymous"},
		{bySubject, acl.Client{Subject: `CN=CN=meter\,O=Plant`, ID: "a"}, "", "subject name anonymous"},
		{bySubject, acl.Client{Subject: `CN=meter\,O=Plant`, ID: "a"}, "", "subject name anonymous"},
		{bySubject, acl.Client{Subject: "O=Plant", ID: "a"}, "", "anonymous by/"},
		{roles, acl.Client{Subject: "CN=meter,C=DE", ID: "a"}, "a/x", "b"},
		{roles, acl.Client{Subject: "CN=meter", ID: "a"}, "", "a/x b"},
		{roles, acl.Client{Name: "meter", ID: "a"}, "b", "a/x"},
	} {
		p := guardOf(t, c.rules).Permissions(c.client)
		for want, topics := range map[bool]string{true: c.allowed, false: c.denied} {
			for topic := range strings.FieldsSeq(topics) {
				if write, read := p.MayPublish(topic), p.MayReceive(topic); write != want || read != want {
					t.Errorf("%q, %.40q: %s is writable: %v, readable: %v; want %v", c.rules, c.client, topic, write, read, want)
				}
			}
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for _, line := range []string{"topic a/#/b", "pattern read a/%c+", "topic read a/# # note", "bob:hunter2", "topic"} {
		_, _, err := load("user a\n"+line, match.Rules{})
		if err == nil || !strings.HasPrefix(err.Error(), "rules, line 2: ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", line, err)
		}
	}
	guard := guardOf(t, "topic $share/g/#\npattern $queue/%c")
	if len(guard.Warnings) != 2 || !strings.Contains(guard.Warnings[1].Error(), "line 2") {
		t.Errorf("warnings: %v", guard.Warnings)
	}
	if guard.Permissions(acl.Client{ID: "a"}).MayReceive("a") {
		t.Error(`a rule on a shared filter lets the client read "a"`)
	}
}

func TestChecksAllocateNothing(t *testing.T) {
	p := guardOf(t, "topic a/#\ntopic deny a/b\npattern +/%c\npattern read #").Permissions(acl.Client{ID: "c"})
	n := testing.AllocsPerRun(10, func() {
		p.MayPublish("a/x")
		p.MayPublish("b/c")
		p.MayReceive("d")
		p.MayReceive("a/b")
	})
	if n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// There are more topics than the memo holds, and two users who differ on each.
func TestLargeListsDecideAlikeEveryTime(t *testing.T) {
	var even, odd strings.Builder
	for i := range 100 {
		fmt.Fprintf(&even, "topic read %d/#\n", 2*i)
		fmt.Fprintf(&odd, "topic write %d/+\n", 2*i+1)
	}
	guard := guardOf(t, "user even\n"+even.String()+"user odd\n"+odd.String())
	reader := guard.Permissions(acl.Client{Name: "even", ID: "a"})
	writer := guard.Permissions(acl.Client{Name: "odd", ID: "b"})
	check := func(action, topic string, got, want bool) {
		if got != want {
			t.Fatalf("%s %s: got %v, want %v", action, topic, got, want)
		}
	}
	for i := range 80_000 {
		n := i/4 + i%2
		topic := fmt.Sprintf("%d/%0*d", n%200, n%300, n)
		check("even reads", topic, reader.MayReceive(topic), n%2 == 0)
		check("odd writes", topic, writer.MayPublish(topic), n%2 == 1)
		check("odd writes", topic+"/", writer.MayPublish(topic+"/"), false)
		check("even writes", topic, reader.MayPublish(topic), false)
		check("odd reads", topic, writer.MayReceive(topic), false)
	}
	if n := testing.AllocsPerRun(10, func() { reader.MayReceive("2/new") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
	// No topic comes twice, so the memo is soon bypassed.
	for n := range 100_000 {
		topic := fmt.Sprintf("%d/%d", n%200, n)
		check("even reads", topic, reader.MayReceive(topic), n%2 == 0)
	}
}

func TestAFloodOfFiltersIsLeftToEachDelivery(t *testing.T) {
	var rules strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&rules, "topic a/%d\ntopic deny a/%d/x\n", i, i)
	}
	p := guardOf(t, rules.String()).Permissions(acl.Client{ID: "c"})
	unreadable := match.MustParse("+/+/x")
	some, all := p.Readable(unreadable)
	if some {
		t.Fatalf("at first, Readable(%s) = %v, %v", unreadable, some, all)
	}
	for range 1000 {
		some, all = p.Readable(unreadable)
		if some && !all {
			return
		}
	}
	t.Errorf("after 1000 more calls, Readable(%s) = %v, %v; want true, false", unreadable, some, all)
}

// referenceAllows decides as mosquitto's manual does, one rule after another.
func referenceAllows(list *acl.List, syntax match.Rules, user, id string, access acl.Access, topic string) bool {
	for _, step := range []struct{ pattern, denies bool }{{false, true}, {false, false}, {true, true}, {true, false}} {
		for _, rule := range list.Rules {
			text := rule.Filter.Text
			forOtherUser := !rule.Pattern && rule.User != user
			needsName := rule.Pattern && user == "" && strings.Contains(text, "%u")
			if rule.Pattern != step.pattern || forOtherUser || needsName {
				continue
			}
			if rule.Pattern {
				text = strings.NewReplacer("%u", user, "%c", id).Replace(text)
			}
			decides := step.denies && rule.Access == acl.Deny || !step.denies && rule.Access&access != 0
			if f, err := syntax.Parse(text); decides && err == nil && !f.Shared() && f.Match(topic) {
				return !step.denies
			}
		}
	}
	return false
}

// FuzzPermissions compares a broker's decisions with those of referenceAllows, and with mq lint's.
func FuzzPermissions(f *testing.F) {
	const mixed = "topic read a/#\ntopic deny a/b/+\nuser u\ntopic write +/b\ntopic read $SYS/#\n" +
		"pattern deny %u/x\npattern %u/#\npattern read +/%c\npattern deny b/#"
	for _, filter := range []string{"#", "a/#", "+/b", "$share/g/a/+", "$SYS/+", "u/+/#", "a/b/c"} {
		f.Add(mixed, true, false, filter, "u/x")
		f.Add(mixed, false, true, filter, "a/b/c")
	}
	f.Add("USER u\n\tTopic READ a b/#\n# note\ntopic $share/g/a\npattern deny #", true, false, "a b/+", "a b")
	f.Add("topic a\ntopic a/+/#\npattern deny a/c", false, false, "a/#", "a/c")
	f.Add(bySubject, false, false, "+", "anonymous")
	f.Add(strings.ReplaceAll(roles, "user: meter", "user: u"), true, false, "#", "b")
	padding := ""
	for i := range 64 {
		padding += fmt.Sprintf("\ntopic write p%d\npattern write p%d", i, i)
	}
	f.Fuzz(func(t *testing.T, rules string, named, skipsParent bool, filter, topic string) {
		syntax := match.Rules{HashSkipsParent: skipsParent}
		user := ""
		if named {
			user = "u"
		}
		small := len(rules) <= 2000
		if len(topic)%2 == 1 { // enough rules for the memo
			rules += padding
		}
		list, guard, err := load(rules, syntax)
		f, filterErr := syntax.Parse(filter)
		// Where filling in makes a group's prefix, the reference is laxer. TestWhoMayDoWhat covers that.
		if err != nil || filterErr != nil || !small || strings.Contains(rules, "$q%ue") || strings.Contains(rules, "$que%ue") {
			return
		}
		p := guard.Permissions(acl.Client{Name: user, ID: "id"})
		policy := list.Policy(syntax, user, acl.Read)
		some, all := p.Readable(f)
		blocked, blocks := policy.Blocks(f)
		if !strings.Contains(rules, "%c") && (all == blocks || some != policy.Allows(f)) {
			t.Fatalf("readable: %v, %v, but lint blocks %q", some, all, blocked)
		}
		topics := []string{topic, blocked}
		for _, rule := range list.Rules {
			r, err := syntax.Parse(strings.NewReplacer("%u", user, "%c", "id").Replace(rule.Filter.Text))
			if err == nil && rule.Filter.Line < 30 {
				common, _ := match.Common(f, r)
				if common != "" {
					topics = append(topics, common, common+"/", common+"/x", common+"x")
				}
			}
		}
		for _, topic := range topics {
			if match.CheckTopic(topic) != nil {
				continue
			}
			read := referenceAllows(list, syntax, user, "id", acl.Read, topic)
			write := referenceAllows(list, syntax, user, "id", acl.Write, topic)
			if gotRead, gotWrite := p.MayReceive(topic), p.MayPublish(topic); gotRead != read || gotWrite != write {
				t.Fatalf("%q is readable: %v, writable: %v; want %v, %v", topic, gotRead, gotWrite, read, write)
			}
			if f.Match(topic) && (read && !some || !read && all) || topic == blocked && read && !strings.Contains(rules, "%c") {
				t.Fatalf("readable: %v, %v, and lint blocks %q, but %q is %v", some, all, blocked, topic, read)
			}
		}
	})
}
