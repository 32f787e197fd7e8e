package groups_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"example.com/mq/internal/command/admin/groups"
	"example.com/mq/internal/connect/adminapi"
)

func TestMarks(t *testing.T) {
	t.Parallel()
	steadily := member{ID: "slow", Connected: true, InFlight: 60, Oldest: 600, Silent: 4}
	passing := func(id string) member {
		m := holding(id, 30)
		m.Persistent = false
		return m
	}
	slowing := adminapi.Pressure{Full: true, HeldPublishers: []string{"p1", "p2", "p3", "p4"}}
	for name, c := range map[string]struct {
		group group
		want  []string
	}{
		"many slow jobs": {group{Members: []member{steadily}}, []string{`^    slow +ok .* 60 unacked, oldest 10m00s`, not + `[!?]|mq `}},
		"silent":         {group{Members: []member{holding("a", 29.9)}}, []string{`^  \? a +silent 29s`, not + `!|mq `}},
		"stuck, and first": {group{Members: []member{steadily, holding("t", 5), passing("u")}},
			[]string{`^1 member is stuck`, `^  ! u +STUCK 30s.*\n +mq admin kick u\n.*Restart the worker.*\n  \? t .*\n    slow`, not + `Warning`}},
		"last and persistent": {group{Members: []member{holding("a", 30)}}, []string{`kick a$`, not + `Warning`}},
		"last": {group{Backlog: 64, InFlight: 1, Members: []member{passing("a")}},
			[]string{`(?s)last member and not persistent.*loses\s+its\s+65\s+messages.*kick a$`}},
		"last and expiring": {group{Backlog: 5, Members: []member{{ID: "a", Connected: true, Persistent: true, ExpiresAfter: 60, Silent: 30}}},
			[]string{`(?s)again\s+within\s+1m00s.*loses\s+its\s+5\s+messages.*kick a$`}},
		"QoS 2": {group{Members: []member{steadily, {ID: "a", Connected: true, InFlight: 3, QoS2: 2, Silent: 30}}},
			[]string{`(?s)QoS 2.*loses\s+2\s+messages.*kick a$`}},
		"QoS 2 and persistent": {group{Members: []member{steadily, {ID: "a", Connected: true, Persistent: true, InFlight: 1, QoS2: 1, Silent: 30}}},
			[]string{`(?s)does not free.*kick a$`}},
		"not reading": {group{Members: []member{steadily, {ID: "a", Connected: true, Silent: 30}}}, []string{`(?s)STUCK.*not reading.*kick a$`}},
		"all stuck":   {group{InFlight: 2, Members: []member{passing("a"), passing("b")}}, []string{`kicking them all ends the group`}},
		"offline with messages": {group{Members: []member{steadily, {ID: "z", InFlight: 2, Oldest: 90, Silent: 90}}},
			[]string{`! z +OFFLINE.*\n.*loses what it holds.\n +mq admin forget z$`, not + `kick|STUCK`}},
		"offline with nothing": {group{Members: []member{{ID: "z"}}}, []string{`z +offline`, not + `!|mq `}},
		"offline and dealt to": {group{BindsAtOnce: true, Backlog: 9, Members: []member{steadily, {ID: "z"}}}, []string{`OFFLINE.*\n.*deals`, `forget z$`}},
		"nobody to work": {group{Backlog: 1, Members: []member{{ID: "z"}}},
			[]string{`No member is connected`, `mq work '\$share/w/jobs' -- COMMAND$`, `mq admin purge '\$share/w/jobs'$`}},
		"full": {group{Pressure: slowing, Members: []member{steadily}},
			[]string{`FULL. It slows 4 publishers: p1, p2, p3, and 1 more`, `mq work`, `mq admin purge`}},
		"stalled":          {group{Pressure: adminapi.Pressure{Full: true, Stalled: true}, Members: []member{steadily}}, []string{`STALLED`, `mq work`}},
		"keeps no backlog": {group{BindsAtOnce: true, Pressure: slowing, Members: []member{passing("a")}}, []string{`a kick loses\s+them`, not + `purge`}},
	} {
		c.group.Filter = jobs
		t.Run(name, func(t *testing.T) { want(t, view(options(), sample(0, c.group)), c.want...) })
	}
}

func TestKickWarnsOfAnotherGroupThatWouldEnd(t *testing.T) {
	t.Parallel()
	both := member{ID: "a", Connected: true, InFlight: 1, Silent: 40}
	v := view(options(), sample(0,
		group{Filter: jobs, Members: []member{both, holding("b", 0)}},
		group{Filter: "$share/w/mail", Backlog: 9, Members: []member{{ID: "a", Connected: true}}}))
	want(t, v, `ends\s+\$share/w/mail\s+and\s+loses\s+its\s+9\s`)
}

func crowd(groupCount, memberCount int) groups.Sample {
	s := sample(0)
	for i := range groupCount {
		g := group{Filter: fmt.Sprintf("$share/g%04d/x", i)}
		for j := range memberCount {
			g.Members = append(g.Members, holding(fmt.Sprintf("m%04d", j), 1))
		}
		s.Groups = append(s.Groups, g)
	}
	return s
}

func TestTroubleComesFirstAndTheRestScrolls(t *testing.T) {
	t.Parallel()
	s := crowd(1000, 1)
	s.Groups[700].Members = crowd(1, 1000).Groups[0].Members
	s.Groups[700].Members[900].Silent = 31
	s.FullClients = []adminapi.Client{{ID: "-slow", Queued: 5, Pressure: adminapi.Pressure{Full: true, HeldPublishers: []string{"p"}}}}
	v := view(options(), s)
	want(t, v, `^1 member is stuck  1 client is full  1000 groups, 1999 members`, `\n\n! \$share/g0700/x.*\n.*\n.*\n  ! m0900`)
	for range 50 {
		v.Scroll("pgdown")
	}
	want(t, v, `in \$share/g0700/x  lines 1001-1021 of`, `^! client -slow`, `slows 1 publisher: p$`, `mq admin purge --client -slow$`)
	v.Scroll("end")
	want(t, v, `g0999`)
	v.Add(sample(1, counted(0, 0)))
	want(t, v, `\$share/w/jobs`, not+`scroll`)
}

// TestNoCommandIsCut scrolls through windows of many sizes. Whatever looks like a command, or a part of one, must be whole.
func TestNoCommandIsCut(t *testing.T) {
	t.Parallel()
	wide := strings.Repeat("温", 14)
	o := options()
	o.SocketFromFlag = true
	last := member{ID: "worker-12", Connected: true, InFlight: 1, Silent: 99}
	s := sample(0, group{Filter: jobs, Members: []member{last}}, group{
		Filter:  "$share/\x1b[2J" + wide + wide + "/x",
		Members: []member{holding(wide, 99), holding(strings.Repeat("\n\x1b", 600), 99)},
	})
	whole := regexp.MustCompile(`mq admin --socket /run/a.sock( | \\\n +)kick (worker-12|'` + wide + `')\n`)
	part := regexp.MustCompile(`mq admin|kick ['$w]`)
	seen := map[string]bool{}
	for _, width := range []int{0, 1, 2, 12, 37, 38, 42, 48, 49, 50, 72, 73, 200} {
		for _, height := range []int{1, 2, 3, 4, 7, 24} {
			v := groups.NewView(o, s)
			v.Add(groups.Sample{Time: sample(1).Time, Groups: s.Groups})
			v.Resize(width, height)
			for range 25 {
				screen := v.Screen()
				wantFit(t, screen, width, height)
				for _, command := range whole.FindAllStringSubmatch(screen+"\n", -1) {
					seen[fmt.Sprint(command[1] == " ", command[2])] = true
					if command[2] == last.ID && !strings.Contains(screen, "Warning") {
						t.Fatalf("a command is without its warning:\n%s", screen)
					}
				}
				if rest := whole.ReplaceAllString(screen+"\n", ""); part.MatchString(rest) {
					t.Fatalf("at %dx%d a command is cut:\n%s", width, height, screen)
				}
				v.Scroll("down")
			}
		}
	}
	if len(seen) != 4 {
		t.Errorf("want each command both on one line and on two, and saw %v", seen)
	}
}

func wantFit(t *testing.T, screen string, width, height int) {
	t.Helper()
	lines := strings.Split(screen, "\n")
	for _, line := range lines {
		if len(lines) != height || ansi.StringWidth(line) > width || strings.Contains(line, "\x1b") {
			t.Fatalf("at %dx%d the screen is %q", width, height, screen)
		}
	}
}

func BenchmarkFrame(b *testing.B) {
	for _, size := range [][2]int{{1000, 10}, {1, 1000}} {
		b.Run(fmt.Sprintf("%d groups of %d", size[0], size[1]), func(b *testing.B) {
			s := crowd(size[0], size[1])
			v := view(options(), s)
			for second := 1; b.Loop(); second++ {
				v.Add(sample(second, s.Groups...))
				v.Screen()
			}
		})
	}
}
