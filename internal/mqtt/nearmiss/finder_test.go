package nearmiss

import (
	"slices"
	"strings"
	"testing"

	"example.com/mq/pkg/match"
)

var near = []struct {
	filter, topic, fix string
	causes             []Cause
}{
	{"home/+/temp", "Home/hall/TEMP", "Home/+/TEMP", []Cause{LetterCase}},
	{"küche/#", "KÜCHE/licht", "KÜCHE/#", []Cause{LetterCase}},
	{"Home/+/temp", "home//temp", "home/+/temp", []Cause{LetterCase}},
	{"$sys/#", "$SYS/broker/uptime", "$SYS/#", []Cause{LetterCase}},
	{"home/temp ", "home/temp", "home/temp", []Cause{Spaces}},
	{"home/temp", "home/\u200btemp", "home/\u200btemp", []Cause{Spaces}},
	{"a b", "a\u00a0b", "a\u00a0b", []Cause{Spaces}},
	{"livingroom/#", "Living Room/lamp", "Living Room/#", []Cause{Spaces, LetterCase}},
	{"/home/#", "home/hall", "home/#", []Cause{LeadingSlash}},
	{"/#", "home/hall", "#", []Cause{LeadingSlash}},
	{"+/temp", "/hall/temp", "/+/temp", []Cause{LeadingSlash}},
	{"home/+/", "home/hall", "home/+", []Cause{TrailingSlash}},
	{"home/temp", "/Home/temp/", "/Home/temp/", []Cause{LeadingSlash, LetterCase, TrailingSlash}},
	{"home/temp", "home//temp", "home//temp", []Cause{DoubleSlash}},
	{"home/+/temp", "home/hall/s1/temp", "home/+/+/temp", []Cause{TooDeep}},
	{"home/+/temp", "home/hall/s1/Temp", "home/+/+/Temp", []Cause{LetterCase, TooDeep}},
	{"home/#", "site/home/hall/temp", "+/home/#", []Cause{TooDeep}},
	{"home/+", "home/hall/temp", "home/+/#", []Cause{TooDeep}},
	{"home", "home/hall/temp", "home/#", []Cause{FarTooDeep}},
	{"home/+/temp", "home/temp", "home/temp", []Cause{TooShallow}},
	{"home/+", "home", "home", []Cause{TooShallow}},
	{"site/home/#", "home/hall", "home/#", []Cause{TooShallow}},
	{"#", "$SYS/broker/uptime", "$SYS/#", []Cause{Dollar}},
	{"+/broker/+", "$SYS/broker/uptime", "$SYS/broker/+", []Cause{Dollar}},
	{"SYS/#", "$SYS/broker/uptime", "$SYS/#", []Cause{Dollar}},
	{"/broker/#", "$SYS/broker/uptime", "$SYS/broker/#", []Cause{Dollar}},
	{"home/+/temprature", "home/hall/temperature", "home/+/temperature", []Cause{Typo}},
	{"hmoe/#", "home/hall", "home/#", []Cause{Typo}},
	{"a/living_room", "a/living-room", "a/living-room", []Cause{Typo}},
	{"a/livingroom", "a/living-room", "a/living-room", []Cause{Typo}},
	{"senser1/#", "sensor1/x", "sensor1/#", []Cause{Typo}},
	{"home/*/temp", "home/hall/temp", "home/+/temp", []Cause{ForeignWildcard}},
	{"home/*", "home/hall/temp", "home/#", []Cause{ForeignWildcard}},
	{"home/>", "home/hall", "home/#", []Cause{ForeignWildcard}},
	{"home.*.temp", "home/hall/temp", "home/+/temp", []Cause{Dots}},
	{"$share/g/Jobs/+", "jobs/1", "$share/g/jobs/+", []Cause{LetterCase}},
	{"$queue/jobs/", "jobs", "$queue/jobs", []Cause{TrailingSlash}},
	{"/g/jobs/#", "jobs/1", "$share/g/jobs/#", []Cause{SharePrefix}},
	{"$shared/g/jobs", "jobs", "$share/g/jobs", []Cause{SharePrefix}},
}

func TestNearMisses(t *testing.T) {
	t.Parallel()
	for _, c := range near {
		miss, found := NewFinder(match.MustParse(c.filter)).Find(c.topic)
		if !found || miss.Fix.String() != c.fix || !slices.Equal(miss.Causes, c.causes) {
			t.Errorf("%q and %q: %q, for %q; want %q, for %q", c.filter, c.topic, miss.Fix, miss.Causes, c.fix, c.causes)
		}
	}
}

func TestOtherTrafficIsNotNear(t *testing.T) {
	t.Parallel()
	for filter, topics := range map[string][]string{
		"home/+/temp":        {"home/hall/temp", "office/temp", "office/hall/temp", "home/hall/door", "home/a/b/c/temp", "$SYS/a/temp"},
		"home/+/Temp":        {"home//x", "/home/x", "home/x/"},
		"home/kitchen/#":     {"home/garage/door", "home", "home/hall"},
		"home/+/+":           {"office/hall", "office/a/b"},
		"/home/#":            {"office/hall", "$SYS/broker/uptime"},
		"hmoe/tmep":          {"home/temp"},
		"dev/sensor1":        {"dev/sensor2", "dev/sensor11", "dev/sensor"},
		"dev/a3f9c2":         {"dev/a3e9c2"},
		"dev/10.0.1.12":      {"dev/10.0.11.2", "dev/10.0.112"},
		"plant/line-a":       {"plant/line-b"},
		"plant/lineA":        {"plant/lineB"},
		"lamp/get":           {"lamp/set"},
		"room/temp_min":      {"room/temp_max"},
		"$share/g/jobs":      {"g/other", "mail"},
		"queue/jobs":         {"$queue/jobs"},
		"shore/boats/engine": {"engine"},
	} {
		for _, topic := range topics {
			if miss, found := NewFinder(match.MustParse(filter)).Find(topic); found {
				t.Errorf("%q is near %q: %+v", topic, filter, miss)
			}
		}
	}
}

func FuzzFinder(f *testing.F) {
	for _, c := range near {
		f.Add(c.filter, c.topic)
	}
	f.Fuzz(func(t *testing.T, text, topic string) {
		filter, err := match.Parse(text)
		if err != nil || match.CheckTopic(topic) != nil {
			return
		}
		miss, found := NewFinder(filter).Find(topic)
		keepsGroup := miss.Fix.Group() == filter.Group() || slices.Contains(miss.Causes, SharePrefix)
		if found && (filter.Match(topic) || !miss.Fix.Match(topic) || len(miss.Causes) == 0 || !keepsGroup) {
			t.Errorf("%q and %q: %+v", text, topic, miss)
		}
	})
}

func BenchmarkFindUnrelated(b *testing.B) {
	finder := NewFinder(match.MustParse("factory/+/line/+/telemetry"))
	topic := strings.Repeat("office/", 4) + "telemetry"
	for b.Loop() {
		finder.Find(topic)
	}
}
