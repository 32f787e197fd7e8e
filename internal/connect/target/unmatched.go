package target

import "fmt"

// UnmatchedWarning is for a message that nobody subscribes to at one of several
// brokers. Each client fails over by itself, so they need not be on the same one.
func UnmatchedWarning(topic, address string) string {
	return fmt.Sprintf("nobody subscribes to %.200q at %s; if the brokers are not one cluster, its subscribers may be on another",
		topic, address)
}
