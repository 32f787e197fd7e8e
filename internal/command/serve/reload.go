package serve

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"example.com/mq/internal/command/serve/conffile"
)

// catchHangups is called before the broker starts, so that an early SIGHUP is kept
// for later and does not end the process.
func catchHangups() <-chan os.Signal {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	return hangups
}

func (r *run) reloadOnHangup(ctx context.Context, hangups <-chan os.Signal) {
	for {
		select {
		case <-hangups:
			r.reload()
		case <-ctx.Done():
			return
		}
	}
}

// reload reads the passwords, the ACL and the certificates again, and says what came of it.
func (r *run) reload() {
	stderr := r.Log.stderr
	if r.config == nil && len(r.Files()) == 0 {
		stderr.Status("nothing to reload: there is no password file, ACL or certificate")
		return
	}
	files, closed, err := r.readAgain()
	r.reloadFailed.Store(err != nil)
	if err != nil {
		stderr.Error(fmt.Errorf("the reload failed, and the old rules stay: %w", err))
		return
	}
	if closed > 0 {
		stderr.Warn("closed the connections whose certificates %s no longer covers: %d", cmp.Or(r.TLS.CAFile, "their listener's cafile"), closed)
	}
	r.printWarnings()
	stderr.Status("reloaded %s", strings.Join(files, ", "))
}

// readAgain returns the files that it has read, and how many connections their certificates have cost.
func (r *run) readAgain() (files []string, closed int, err error) {
	if r.config == nil {
		closed, err = r.server.Reload()
		return r.Files(), closed, err
	}
	// This comes first, since logrotate has moved the file whatever becomes of the rest.
	if err := r.Log.file.open(r.config.LogFile.Text); err != nil {
		r.Log.stderr.Warn(noLogFile, err)
	}
	next, err := conffile.Load(r.config.path, r.config.flags)
	if err != nil {
		return nil, 0, err
	}
	if next.IsEmpty && !r.config.IsEmpty { // as is a pipe, or a file that is being written; the defaults would let in anyone
		return nil, 0, fmt.Errorf("%s has no settings now; if you mean that, restart", r.config.path)
	}
	next.CheckInputs()
	if err := refusal(next); err != nil {
		return nil, 0, err
	}
	closed, err = r.server.Reconfigure(next.Host)
	if err != nil {
		return nil, 0, err
	}
	r.Log.setLevel(next.LogLevel)
	r.printRemarks(next.Remarks)
	if changed := needingRestart(r.config.Plan, next); len(changed) > 0 {
		r.Log.stderr.Warn("these have changed, and stay as they were until a restart: %s", strings.Join(changed, ", "))
	}
	return slices.Concat(next.Files, next.Host.Files()), closed, nil
}

// needingRestart names the parts of a plan that a reload does not apply, if they differ.
func needingRestart(old, next *conffile.Plan) (changed []string) {
	compare := func(name string, a, b any) {
		if !reflect.DeepEqual(a, b) {
			changed = append(changed, name)
		}
	}
	compare("limits or persistence", old.Host.Broker, next.Host.Broker)
	compare("bridges", old.Bridges, next.Bridges)
	compare("log_dest", old.LogFile.Text, next.LogFile.Text)
	compare("pid_file", old.PIDFile.Text, next.PIDFile.Text)
	compare("user", old.User.Text, next.User.Text)
	return changed
}
