// Package serve is mq serve: it runs a broker until a signal comes or a command ends,
// with a log, metrics, an admin socket, and a reload on SIGHUP, from flags or a mosquitto.conf.
// The listeners and the access rules are
// in internal/connect/host, since --serve on other commands needs them too.
package serve

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"example.com/mq/internal/connect/host"
	"example.com/mq/internal/net/tlsfile"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/process/heap"
)

// Options say where and how to serve.
type Options struct {
	host.Options          // Run sets the broker's Logger
	Log          *Log     // the caller flushes it, once it has reported Run's error
	Metrics      string   // HOST:PORT, or empty for none
	Admin        string   // the path of the admin socket, or empty
	OnReady      string   // a shell command to run once the broker listens, or empty
	Command      []string // if there is one, the broker stops when it ends

	// Config is the path of a mosquitto.conf, or empty. With one, host.Options has only what flags have set.
	Config string
	// Passphrase returns what unlocks a key that Config names.
	Passphrase func(keyFile string) *tlsfile.Passphrase
}

// A run is a broker that listens, and what mq serve adds to it.
type run struct {
	Options
	config       *configuration // nil without Options.Config; a reload does not change it
	server       *host.Server
	metrics      *metricsServer // nil without Options.Metrics
	admin        adminSocket
	bridges      []*bridge
	reloadFailed atomic.Bool // the last reload left the old rules in force
}

// Run serves until SIGINT or SIGTERM, and then returns nil. With a Command, it returns
// the outcome of that. It also fails if OnReady does, if a listener breaks, or if the
// last changes could not be stored.
func Run(o Options) error {
	ctx, cancel := child.Interruptible()
	defer cancel(nil)
	o.Log.startQueue(ctx)
	o.Broker.Logger = o.Log.broker
	heap.Pace()
	hangups := catchHangups()
	r := &run{Options: o}
	if err := r.configure(); err != nil {
		return err
	}
	if err := r.listen(); err != nil {
		return err
	}
	if r.config != nil {
		removePIDFile := r.config.writePIDFile()
		defer removePIDFile()
		r.printRemarks(r.config.Remarks, r.config.warnings()...)
	}
	r.printWarnings()
	go r.reloadOnHangup(ctx, hangups)
	r.printAddresses()
	o.Log.flushBriefly() // These lines must come before a command's.

	serveErr := r.serve(ctx)
	closeErr := r.close()
	if serveErr != nil && closeErr != nil {
		// The first failure gives the exit status, so the second is only logged.
		o.Log.broker.Error(closeErr.Error())
	}
	return cmp.Or(serveErr, closeErr)
}

// configure replaces the host's options by those of the mosquitto.conf, if there is one.
func (r *run) configure() (err error) {
	if r.Config == "" {
		return nil
	}
	r.config, err = r.loadConfiguration()
	if err != nil {
		return err
	}
	c := r.config
	if err := errors.Join(refusal(c.Plan), c.checkStorageFlags()); err != nil {
		return err
	}
	r.Options.Options = c.Host
	r.Log.setLevel(c.LogLevel)
	if err := r.Log.file.open(c.LogFile.Text); err != nil {
		c.remark(c.LogFile, false, noLogFile, err)
	}
	return nil
}

// listen opens the admin socket last, so that whoever finds it finds a broker that listens.
func (r *run) listen() (err error) {
	if err := r.checkAdminName(&r.Options.Options); err != nil {
		return err
	}
	r.server, err = host.Listen(r.Options.Options)
	if err != nil {
		return err
	}
	r.bridges, err = r.newBridges()
	if err == nil && r.Metrics != "" {
		r.metrics, err = listenForMetrics(r.Metrics, r.metricsHandler(), r.Log.broker)
	}
	if err == nil {
		err = r.listenForAdmin()
	}
	if err != nil {
		return errors.Join(err, r.close())
	}
	return nil
}

func (r *run) close() error {
	r.admin.close()
	if r.metrics != nil {
		r.metrics.close()
	}
	return r.server.Close()
}

// serve takes clients until ctx ends or the command does.
func (r *run) serve(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	stopBridges := startBridges(r.bridges)
	defer stopBridges()
	r.server.Accept(fail)
	if r.metrics != nil {
		go r.metrics.serve(fail)
	}
	go r.admin.serve(fail)
	env := r.server.Endpoints[0].Environment()
	if r.config != nil {
		env = preferPlain(r.server.Endpoints).Environment()
	}
	env = append(env, r.admin.variable())
	hook := child.NewHook(r.OnReady)
	hook.Start(env, fail)
	defer hook.Stop()
	if len(r.Command) == 0 {
		<-ctx.Done()
		return unlessSignal(context.Cause(ctx))
	}

	p, err := child.Foreground(r.Command, env)
	if err != nil {
		return err
	}
	select {
	case <-p.Done():
		if err := p.Wait(); err != nil {
			return err
		}
		return unlessSignal(hook.Wait(ctx))
	case <-ctx.Done():
	}
	// The broker stays up while the command cleans up after a signal.
	if stop, ok := errors.AsType[child.Interruption](context.Cause(ctx)); ok {
		p.Forward(stop)
	} else {
		p.Stop()
	}
	commandErr := p.Wait()
	return cmp.Or(unlessSignal(context.Cause(ctx)), commandErr)
}

// unlessSignal returns nil for a signal, which is the usual way to stop a broker.
func unlessSignal(err error) error {
	if isSignal(err) {
		return nil
	}
	return err
}

func isSignal(err error) bool {
	_, ok := errors.AsType[child.Interruption](err)
	return ok
}
