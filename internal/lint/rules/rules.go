package lint

// A Severity is "error" or "warning".
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// A Rule is one kind of mistake. docs/lint-rules.md has an entry for each.
type Rule struct {
	ID       string
	Severity Severity
	Summary  string
}

// Rules lists every rule.
var Rules []*Rule

func rule(id string, severity Severity, summary string) *Rule {
	Rules = append(Rules, &Rule{id, severity, summary})
	return Rules[len(Rules)-1]
}

var (
	invalidFilter    = rule("invalid-filter", Error, "A filter that the specification forbids")
	invalidTopic     = rule("invalid-topic", Error, "A topic that cannot be published to")
	shellExpansion   = rule("shell-expansion", Error, "Part of a topic that the shell would eat")
	limit            = rule("limit", Error, "Past a limit of the chosen broker")
	unsupported      = rule("unsupported", Error, "What the chosen broker refuses or treats differently")
	expectation      = rule("expectation", Error, "An expectation that the real routing does not meet")
	aclDenied        = rule("acl-denied", Error, "A publish or subscription that the ACL blocks")
	shareNoLocal     = rule("share-no-local", Error, "No Local on a shared filter")
	foreignWildcard  = rule("foreign-wildcard", Warning, "Another system's wildcard")
	emptyLevel       = rule("empty-level", Warning, "A leading, trailing or double slash")
	whitespace       = rule("whitespace", Warning, "Spaces at the edge of a level, or invisible characters")
	catchAll         = rule("catch-all", Warning, "A subscription to everything")
	duplicate        = rule("duplicate", Warning, "A filter that a client has twice")
	redundant        = rule("redundant", Warning, "A filter that the client's others cover")
	overlap          = rule("overlap", Warning, "Two filters of a client that share topics")
	deadFilter       = rule("dead-filter", Warning, "A filter that matches no declared topic")
	unheardTopic     = rule("unheard-topic", Warning, "A declared topic that no filter matches")
	unevenDepth      = rule("uneven-depth", Warning, "A topic that a filter misses by one level")
	sharePerInstance = rule("share-per-instance", Warning, "A group name that differs for each instance")
	shareSplit       = rule("share-split", Warning, "One group name on different, overlapping filters")
	shareRetained    = rule("share-retained", Warning, "A group that will never see retained state")
	shareQoS0        = rule("share-qos0", Warning, "A group with no redelivery")
	aclShare         = rule("acl-share", Warning, "An ACL rule on a shared filter")
	aclShadowed      = rule("acl-shadowed", Warning, "An ACL rule that can never take effect")
	artemisRole      = rule("artemis-role", Warning, "A role that Artemis would apply to other topics")
	artemisAddress   = rule("artemis-address", Warning, "Artemis address settings that break MQTT")
)

// RuleIDs returns the names of the rules.
func RuleIDs() (ids []string) {
	for _, r := range Rules {
		ids = append(ids, r.ID)
	}
	return ids
}
