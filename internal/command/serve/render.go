package serve

import "example.com/mq/internal/command/serve/conffile"

// maxACLWarnings is how many are printed for one reading of the ACL. mq lint lists them all.
const maxACLWarnings = 10

func (r *run) printAddresses() {
	if r.metrics != nil {
		r.Log.stderr.Status("metrics at %s", r.metrics.url())
	}
	if r.Admin != "" {
		r.Log.stderr.Status("admin socket at %s", r.admin.path)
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

// printRemarks says what mq does not honour in its configuration.
func (r *run) printRemarks(remarks []conffile.Remark, warnings ...string) {
	for _, remark := range remarks[:min(len(remarks), maxRemarks)] {
		r.Log.stderr.Warn("%v", remark)
	}
	if more := len(remarks) - maxRemarks; more > 0 {
		r.Log.stderr.Warn("%d more lines are not honoured, and --check lists them", more)
	}
	for _, warning := range warnings {
		r.Log.stderr.Warn("%s", warning)
	}
}
