package probe

import "example.com/mq/internal/mqtt/wire"

// A check is a question that an experiment answers with yes or no.
type check struct {
	name string
	// claim is what yes means, and ifNo what no means for a user.
	claim, ifNo string

	// connectsOnly marks an experiment that sends no message.
	connectsOnly bool
	// needs are the checks that must say yes first. They are earlier in the list.
	needs []string
	// perform runs the experiment. It returns an error when that proves nothing.
	perform func(*experiment) (Answer, error)
}

// allChecks returns every check, in the order of a report.
func allChecks() []check {
	return []check{{
		name: "mqtt31", claim: "Speaks MQTT 3.1",
		ifNo:         "Clients that speak only 3.1 cannot connect.",
		connectsOnly: true, perform: speaks(wire.V31),
	}, {
		name: "mqtt311", claim: "Speaks MQTT 3.1.1",
		ifNo:         "Many clients default to 3.1.1, and must be told to use another version.",
		connectsOnly: true, perform: speaks(wire.V311),
	}, {
		name: "mqtt5", claim: "Speaks MQTT 5",
		ifNo:         "There are no properties or response topics, and a denied publish can look like a success.",
		connectsOnly: true, perform: speaks(wire.V5),
	}, {
		name: "qos1", claim: "Delivers at QoS 1",
		ifNo:    "Nothing is acknowledged, so a lost connection loses messages.",
		perform: deliversAt(1),
	}, {
		name: "qos2", claim: "Delivers at QoS 2",
		ifNo:    "Use a lower QoS, and make it harmless to handle a message twice.",
		perform: deliversAt(2),
	}, {
		name: "sessions", claim: "Keeps messages for a client that is away",
		ifNo:  "A client misses what is published while it is offline, even if it asks to keep its session.",
		needs: []string{"qos1"}, perform: keepsSessions,
	}, {
		name: "retain", claim: "Keeps retained messages",
		ifNo:    "A new subscriber learns nothing until the next publish.",
		perform: retainsFor("state"),
	}, {
		name: "retain-wildcard", claim: "Sends retained messages to wildcard filters",
		ifNo:  "To get a retained message, subscribe to its exact topic.",
		needs: []string{"retain"}, perform: retainsFor("+"),
	}, {
		name: "hash-matches-parent", claim: "a/# matches a itself",
		ifNo:    "Subscribe to a as well as a/#, or you miss what is published to a.",
		perform: hashMatchesParent,
	}, {
		name: "overlap-single-copy", claim: "Overlapping filters bring one copy",
		ifNo:    "A client gets a message once for each of its filters that match, so keep them disjoint.",
		perform: overlapSingleCopy,
	}, {
		name: "share", claim: "$share/NAME/FILTER shares messages",
		ifNo:    "Workers cannot split a topic with $share. Give each a topic of its own.",
		perform: sharesByName,
	}, {
		name: "share-v3", claim: "$share works on MQTT 3.1.1",
		ifNo:  "A client on 3.1.1 cannot join a group.",
		needs: []string{"mqtt311"}, perform: sharesOnV3,
	}, {
		name: "queue-prefix", claim: "$queue/FILTER shares messages",
		ifNo:    "$queue/ makes no group here. The standard form is $share/NAME/FILTER.",
		perform: sharesByQueue,
	}, {
		name: "share-no-retained", claim: "A group gets no retained messages",
		ifNo:  "Each member that joins gets the retained messages, so old work is done again.",
		needs: []string{"share", "retain"}, perform: shareNoRetained,
	}, {
		name: "share-skips-offline", claim: "A group skips members that are offline",
		ifNo:  "A stopped worker's share does not go to the others. Bring it back with the same id, or end its session.",
		needs: []string{"share", "sessions"}, perform: shareSkipsOffline,
	}, {
		name: "share-redelivers", claim: "A dead member's messages go to another",
		ifNo:  "What a worker holds when it dies is not passed on. Keep its session, and restart it with the same id.",
		needs: []string{"share", "qos1"}, perform: shareRedelivers,
	}, {
		name: "share-rejects-invalid", claim: "Refuses invalid $share filters",
		ifNo:    "A mistyped group is accepted without a word. Check filters with mq lint.",
		perform: shareRejectsInvalid,
	}}
}

// Names returns the name of each check.
func Names() (names []string) {
	for _, c := range allChecks() {
		names = append(names, c.name)
	}
	return names
}
