package groups_test

import (
	"errors"
	"testing"

	"example.com/mq/internal/command/admin/groups"
	"example.com/mq/internal/connect/adminapi"
)

func TestRatesAndTrends(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		seconds int
		at      func(int) group
		want    []string
	}{
		"one sample has no rates": {0, func(int) group { return counted(900, 100) }, []string{`measuring`, not + `\d/s|drain`}},
		"growing": {7, func(s int) group { return counted(1000+30*s, 10*s) },
			[]string{`backlog 1,140 +·+▁▂▃▄▅▆▇█ growing`, `in 30/s +out 10/s +not draining`}},
		"draining": {20, func(s int) group { return counted(2000+5*s, 25*s) },
			[]string{`█.*▁ shrinking`, `in 5.0/s +out 25/s +drains in 1m20s`}},
		"keeping up, with noise": {21, func(s int) group { return counted(500+1000*s+s%3*20, 1000*s) }, []string{`steady`, `not draining`}},
		"empty":                  {5, func(s int) group { return counted(9*s, 9*s) }, []string{`empty`, not + `drain`}},
		"bursts are smoothed":    {30, func(s int) group { return counted(s/5*100, 0) }, []string{`in 20/s`}},
		"between two slow jobs":  {139, func(s int) group { return counted(36, s/20) }, []string{`out <0.1/s +drains in 10m00s`}},
		"a purge is no work": {20, func(s int) group {
			g := counted(1000+10*s, 0)
			g.Backlog -= s / 15 * 1000
			return g
		}, []string{`out 0/s +not draining`}},
		"publishers wait to refill it": {20, func(s int) group {
			g := counted(2000, 5*s)
			g.Pressure = adminapi.Pressure{Full: true, HeldPublishers: []string{"p"}}
			return g
		}, []string{`not draining`}},
		"counters start again": {23, func(s int) group { return counted(500+s%20*40, s%20*10) }, []string{`in 40/s +out 10/s`, `·▁▃▅█ growing`}},
	} {
		t.Run(name, func(t *testing.T) { want(t, watch(c.seconds, c.at), c.want...) })
	}
}

func TestRatesStayAtZeroOnceABusyGroupHasStopped(t *testing.T) {
	t.Parallel()
	v := watch(30, func(s int) group { return counted(5000, 10*s) })
	for second := 31; second < 200; second++ {
		v.Add(sample(second, counted(5000, 300)))
		if second >= 40 {
			want(t, v, `out 0/s +not draining`)
		}
	}
}

func TestSharesAreOfRecentDeliveries(t *testing.T) {
	t.Parallel()
	v := watch(40, func(s int) group {
		g := counted(40*s, 40*s)
		g.Members = []member{
			{ID: "once-busy", Connected: true, Delivered: uint64(1e6 + 100*min(s, 10))},
			{ID: "rejoined", Connected: true, Delivered: uint64(10 * ((s-1)%35 + 1))},
			{ID: "third", Connected: true, Delivered: uint64(30 * s)},
		}
		return g
	})
	want(t, v, `once-busy .* 0%`, `rejoined .* 25%`, `third .* 75%`)
}

func TestOldFiguresAreNeverShown(t *testing.T) {
	t.Parallel()
	busy := func(s int) group { return counted(777+10*s, 10*s) }
	v := watch(5, busy)
	v.Withhold(errors.New("it is late"))
	want(t, v, `^No answer from the broker`, `it is late`, not+`777`)
	v.Add(sample(9, busy(9)))
	want(t, v, `backlog 777`, `in 10/s`)

	v.Add(groups.Sample{Err: errors.New("it has \x1b gone")})
	want(t, v, `^No answer from the broker`, `it has \\x1b gone`, `last figures were from 12:00:09`, not+`777`)
	v.Add(groups.Sample{Err: &adminapi.Error{Code: adminapi.CodeNotFound}})
	want(t, v, `^The group is gone`)

	// The counters of a broker that has restarted may be higher than those of the last.
	v.Add(sample(20, counted(90000, 80000)))
	want(t, v, `measuring`)
	v.Add(sample(21, counted(90002, 80003)))
	want(t, v, `in 2.0/s +out 3.0/s`)
}
