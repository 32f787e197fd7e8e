package host

import (
	"cmp"
	"context"
	"errors"

	"example.com/mq/internal/process/child"
)

// Run is the life of mq serve. It returns nil when a signal ends ctx, and
// otherwise the outcome of the command, if there is one, and of onReady. It also fails
// if the last changes could not be stored.
func (s *Server) Run(ctx context.Context, onReady string, command []string) error {
	outcome := s.serve(ctx, onReady, command)
	stored := s.Close()
	if outcome != nil && stored != nil { // the first failure gives the exit status
		s.options.Broker.Logger.Error(stored.Error())
	}
	return cmp.Or(outcome, stored)
}

func (s *Server) serve(ctx context.Context, onReady string, command []string) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	s.Accept(fail)
	env, hook := s.Endpoints[0].Environment(), child.NewHook(onReady)
	hook.Start(env, fail)
	defer hook.Stop()
	if len(command) == 0 {
		<-ctx.Done()
		return unlessSignal(context.Cause(ctx))
	}

	p, err := child.Foreground(command, env)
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
	return cmp.Or(unlessSignal(context.Cause(ctx)), p.Wait())
}

func unlessSignal(err error) error {
	if _, ok := errors.AsType[child.Interruption](err); ok {
		return nil
	}
	return err
}
