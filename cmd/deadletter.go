package cmd

import (
	"fmt"

	"example.com/mq/pkg/match"
)

// checkDeadLetter refuses a topic for dead letters that the command would itself receive.
// what names the thing that would then come back.
func checkDeadLetter(topic, what string, filters ...match.Filter) error {
	if err := match.CheckPublish(topic); err != nil {
		return usageError{fmt.Errorf("--dead-letter: %w", err)}
	}
	for _, filter := range filters {
		if filter.Match(topic) {
			return usagef("--dead-letter: %.200q matches %.200q, so %s would come back for ever; choose a topic outside the filter",
				filter, topic, what)
		}
	}
	return nil
}
