package probe

import "example.com/mq/internal/mqtt/wire"

// A Check is a question that an experiment answers with yes or no.
type Check struct {
	Name string
	// Claim is what yes means, and IfNo what no means for a user.
	Claim, IfNo string

	// connectsOnly marks an experiment that sends no message.
	connectsOnly bool
	// needs are the checks that must say yes first. They are earlier in the list.
	needs []string
	// experiment returns an error when it proves nothing.
	experiment func(*trial) (Answer, error)
}

// Checks returns every check, in the order of a report.
func Checks() []Check {
	return []Check{{
		Name: "mqtt31", Claim: "Speaks MQTT 3.1",
		IfNo:         "Clients that speak only 3.1 cannot connect.",
		connectsOnly: true, experiment: speaks(wire.V31),
	}, {
		Name: "mqtt311", Claim: "Speaks MQTT 3.1.1",
		IfNo:         "Many clients default to 3.1.1, and must be told to use another version.",
		connectsOnly: true, experiment: speaks(wire.V311),
	}, {
		Name: "mqtt5", Claim: "Speaks MQTT 5",
		IfNo:         "There are no properties or response topics, and a denied publish can look like a success.",
		connectsOnly: true, experiment: speaks(wire.V5),
	}, {
		Name: "qos1", Claim: "Delivers at QoS 1",
		IfNo:       "Nothing is acknowledged, so a lost connection loses messages.",
		experiment: deliversAt(1),
	}, {
		Name: "qos2", Claim: "Delivers at QoS 2",
		IfNo:       "Use a lower QoS, and make it harmless to handle a message twice.",
		experiment: deliversAt(2),
	}, {
		Name: "sessions", Claim: "Keeps messages for a client that is away",
		IfNo:  "A client misses what is published while it is offline, even if it asks to keep its session.",
		needs: []string{"qos1"}, experiment: keepsSessions,
	}, {
		Name: "retain", Claim: "Keeps retained messages",
		IfNo:       "A new subscriber learns nothing until the next publish.",
		experiment: retainsFor("state"),
	}, {
		Name: "retain-wildcard", Claim: "Sends retained messages to wildcard filters",
		IfNo:  "To get a retained message, subscribe to its exact topic.",
		needs: []string{"retain"}, experiment: retainsFor("+"),
	}, {
		Name: "hash-matches-parent", Claim: "a/# matches a itself",
		IfNo:       "Subscribe to a as well as a/#, or you miss what is published to a.",
		experiment: hashMatchesParent,
	}, {
		Name: "overlap-single-copy", Claim: "Overlapping filters bring one copy",
		IfNo:       "A client gets a message once for each of its filters that match, so keep them disjoint.",
		experiment: overlapSingleCopy,
	}, {
		Name: "share", Claim: "$share/NAME/FILTER shares messages",
		IfNo:       "Workers cannot split a topic with $share. Give each a topic of its own.",
		experiment: sharesByName,
	}, {
		Name: "share-v3", Claim: "$share works on MQTT 3.1.1",
		IfNo:  "A client on 3.1.1 cannot join a group.",
		needs: []string{"mqtt311"}, experiment: sharesOnV3,
	}, {
		Name: "queue-prefix", Claim: "$queue/FILTER shares messages",
		IfNo:       "$queue/ makes no group here. The standard form is $share/NAME/FILTER.",
		experiment: sharesByQueue,
	}, {
		Name: "share-no-retained", Claim: "A group gets no retained messages",
		IfNo:  "Each member that joins gets the retained messages, so old work is done again.",
		needs: []string{"share", "retain"}, experiment: shareNoRetained,
	}, {
		Name: "share-skips-offline", Claim: "A group skips members that are offline",
		IfNo:  "A stopped worker's share does not go to the others. Bring it back with the same id, or end its session.",
		needs: []string{"share", "sessions"}, experiment: shareSkipsOffline,
	}, {
		Name: "share-redelivers", Claim: "A dead member's messages go to another",
		IfNo:  "What a worker holds when it dies is not passed on. Keep its session, and restart it with the same id.",
		needs: []string{"share", "qos1"}, experiment: shareRedelivers,
	}, {
		Name: "share-rejects-invalid", Claim: "Refuses invalid $share filters",
		IfNo:       "A mistyped group is accepted without a word. Check filters with mq lint.",
		experiment: shareRejectsInvalid,
	}}
}

// Names returns the name of each check.
func Names() (names []string) {
	for _, c := range Checks() {
		names = append(names, c.Name)
	}
	return names
}
