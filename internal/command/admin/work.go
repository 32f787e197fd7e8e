package admin

// SuggestWork returns the command line of a worker for a group, with COMMAND for its job.
func SuggestWork(filter string) string { return "mq work " + shellWord(filter) + " -- COMMAND" }
