package groups_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/command/admin"
	"example.com/mq/internal/command/admin/groups"
	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
)

type (
	group  = adminapi.Group
	member = adminapi.Member
)

const jobs = "$share/w/jobs"

func options() groups.Options {
	command := admin.Command{Streams: ui.Streams{Stdout: &ui.Output{ForPeople: true}}, Socket: adminapi.NewSocket("/run/a.sock")}
	return groups.Options{Command: command, Watch: true, Interval: time.Second, StuckAfter: 30 * time.Second}
}

func sample(second int, all ...group) groups.Sample {
	return groups.Sample{Time: time.Date(2026, 1, 1, 12, 0, second, 0, time.UTC), Groups: all}
}

func view(o groups.Options, first groups.Sample) *groups.View {
	v := groups.NewView(o, first)
	v.Resize(80, 24)
	return v
}

// watch gives a view a sample for each second from 0 to last.
func watch(last int, at func(second int) group) *groups.View {
	v := view(options(), sample(0, at(0)))
	for second := 1; second <= last; second++ {
		v.Add(sample(second, at(second)))
	}
	return v
}

// counted is a group with one healthy member, whose backlog is what it has received and not completed.
func counted(received, completed int) group {
	return group{
		Filter: jobs, Backlog: received - completed, Received: uint64(received), Completed: uint64(completed),
		Members: []member{{ID: "a", Connected: true, Delivered: uint64(completed)}},
	}
}

// holding is a persistent member that has had one message, and been silent, for some seconds.
func holding(id string, seconds adminapi.Seconds) member {
	return member{ID: id, Connected: true, Persistent: true, InFlight: 1, Oldest: seconds, Silent: seconds}
}

// want checks that the screen has each pattern, or lacks one that starts with [not].
func want(t *testing.T, v *groups.View, patterns ...string) {
	t.Helper()
	screen := v.Screen()
	for _, pattern := range patterns {
		expression, isAbsent := strings.CutPrefix(pattern, not)
		if regexp.MustCompile("(?m)"+expression).MatchString(screen) == isAbsent {
			t.Errorf("want %s in:\n%s", pattern, screen)
		}
	}
}

const not = "no match of "
