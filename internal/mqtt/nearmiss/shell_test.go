package nearmiss

import (
	"testing"

	"example.com/mq/pkg/match"
)

func TestBeforeShell(t *testing.T) {
	for filter, want := range map[string]string{"/g/t": "$share/g/t", "/g/a/#": "$share/g/a/#", "/t": "", "/+/t": "", "g/t": ""} {
		got, found := BeforeShell(match.MustParse(filter))
		if got.String() != want || found != (want != "") {
			t.Errorf("%q gives %q, %v; want %q", filter, got, found, want)
		}
	}
}
