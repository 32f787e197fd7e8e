package sys

import (
	"net/url"
	"strings"

	"example.com/mq/pkg/match"
)

// OnlyClient returns the one client id whose state topic a filter may match, if the filter
// spells that level out.
func OnlyClient(f match.Filter) (clientID string, found bool) {
	rest, hasPrefix := strings.CutPrefix(f.Pattern(), statePrefix)
	level, _, _ := strings.Cut(rest, "/")
	if !hasPrefix || level == match.SingleLevel || level == match.MultiLevel || f.Dots() != match.DotsAreText {
		return "", false
	}
	clientID, err := url.PathUnescape(level)
	return clientID, err == nil
}
