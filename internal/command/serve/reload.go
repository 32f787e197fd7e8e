package serve

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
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
	files := r.Files()
	if len(files) == 0 {
		stderr.Status("nothing to reload: there is no password file, ACL or certificate")
		return
	}
	closed, err := r.server.Reload()
	r.reloadFailed.Store(err != nil)
	if err != nil {
		stderr.Error(fmt.Errorf("the reload failed, and the old rules stay: %w", err))
		return
	}
	if closed > 0 {
		stderr.Warn("closed the connections whose certificates %s no longer covers: %d", r.TLS.CAFile, closed)
	}
	r.printWarnings()
	stderr.Status("reloaded %s", strings.Join(files, ", "))
}
