package dryrun_test

import (
	"fmt"
	"slices"
	"testing"

	"example.com/mq/internal/connect/dryrun"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

func TestHashStrategiesPickAlikeInEveryRun(t *testing.T) {
	group, err := match.Parse("$share/g/+")
	if err != nil {
		t.Fatal(err)
	}
	// Were two of these to share an id, one would take over the other's connection.
	members := []dryrun.Subscription{{Name: "w"}, {Name: "w", Instance: 1}, {Name: "w/1"}, {Name: "/publisher"}, {Name: "\xff"}}
	for i := range members {
		members[i].Filter = group
	}
	picks := func(strategy embedbroker.Strategy) (picked []int) {
		broker, err := dryrun.Start(t.Context(), members, match.Rules{}, strategy)
		if err != nil {
			t.Fatal(err)
		}
		defer broker.Close()
		for topic := range 50 {
			_, err := broker.Publish(fmt.Sprint(topic), 1, func(d dryrun.Delivery) error {
				picked = append(picked, d...)
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		return picked
	}
	for _, strategy := range []embedbroker.Strategy{embedbroker.HashTopic, embedbroker.HashClient} {
		first := picks(strategy)
		for range 3 {
			if next := picks(strategy); len(next) != 50 || !slices.Equal(first, next) {
				t.Fatalf("%v picked %v, and then %v", strategy, first, next)
			}
		}
	}
}
