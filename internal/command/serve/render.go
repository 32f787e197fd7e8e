package serve

// maxACLWarnings is how many are printed for one reading of the ACL. mq lint lists them all.
const maxACLWarnings = 10

func (r *run) printAddresses() {
	if r.metrics != nil {
		r.Log.stderr.Status("metrics at %s", r.metrics.url())
	}
	for _, e := range r.server.Endpoints {
		r.Log.stderr.Status("listening on %v", e)
	}
}

// printWarnings says what is odd in the files that are in force.
func (r *run) printWarnings() {
	for _, warning := range r.server.Warnings(maxACLWarnings) {
		r.Log.stderr.Warn("%s", warning)
	}
}
