package probe

import (
	"fmt"
	"slices"
)

// A Result answers a check.
type Result string

// The results. Unknown means that the experiment proved nothing.
const (
	Yes     Result = "yes"
	No      Result = "no"
	Unknown Result = "unknown"
)

// An Answer is a result, and what was seen.
type Answer struct {
	Result Result `json:"result"`
	Detail string `json:"detail"`
}

func yes(format string, args ...any) Answer { return Answer{Yes, fmt.Sprintf(format, args...)} }
func no(format string, args ...any) Answer  { return Answer{No, fmt.Sprintf(format, args...)} }

// A Report is all that one run found out.
type Report struct {
	Broker   string            `json:"broker"`
	Protocol string            `json:"protocol"` // of the experiments that name no version
	Prefix   string            `json:"prefix"`
	Answers  map[string]Answer `json:"checks"`
	Spread   Spread            `json:"spread"`
	Limits   Limits            `json:"limits"` // nil without MQTT 5

	// Blocked says why no message got through under the prefix, if none did.
	Blocked error `json:"-"`
	// Leftovers has an error for each thing that may still be on the broker.
	Leftovers []error `json:"-"`
}

// Unmet returns those of the named checks that did not say yes, once each.
func (r *Report) Unmet(required []string) (unmet []string) {
	for _, name := range required {
		if r.Answers[name].Result != Yes && !slices.Contains(unmet, name) {
			unmet = append(unmet, name)
		}
	}
	return unmet
}
