package nodered

// function records the topics that the code of a function node sets.
func (t *trace) function(s step) (keeps bool) {
	t.lose(s.node)
	return false
}
