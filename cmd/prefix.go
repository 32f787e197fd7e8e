package cmd

import (
	"cmp"
	"strings"

	"example.com/mq/pkg/match"
)

const maxPrefix = 1024

// prefix returns the topic that probe or bench stays under, without a slash at its end.
// That is the topic of -L, or else value. sources has the flags that set value, and is
// empty if value is the default.
func (o *connectOptions) prefix(value string, sources []string) (string, error) {
	if topic := cmp.Or(o.urlTopic...); topic != "" {
		sources = append(sources, "the topic of -L")
		value = topic
	}
	value = strings.TrimSuffix(value, "/")
	switch {
	case len(sources) == 0:
		return value, nil
	case len(sources) > 1:
		return "", usagef("%s and %s both give the prefix; keep one", sources[0], sources[1])
	case len(value) > maxPrefix:
		return "", usagef("%s: it has %d bytes, and the limit is %d", sources[0], len(value), maxPrefix)
	}
	if err := cmp.Or(match.CheckPublish(value), match.CheckPublish(value+"/x")); err != nil {
		return "", usagef("%s: %w", sources[0], err)
	}
	return value, nil
}
