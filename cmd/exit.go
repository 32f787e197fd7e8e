package cmd

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/admin"
	"example.com/mq/internal/command/tree"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// A status is an error that has been reported already, or needs no report.
type status int

const (
	// statusNo is a failure, or the answer "no" from a command that is like grep.
	statusNo status = 1
	// statusInvalid is any failure of a command that is like grep.
	statusInvalid  status = 2
	statusTimedOut status = 27 // mosquitto_sub's, for -W
	statusSignal   status = 128
)

func (s status) Error() string { return fmt.Sprint("exit status ", int(s)) }

// failureIsStatus2 annotates the commands that check or convert topics. They fail with status 2,
// as grep does, which leaves status 1 for the answer "no".
var failureIsStatus2 = map[string]string{"failure": "2"}

// A usageError is a mistake on the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usagef reports a mistake on the command line. The status is 1, or 2 under failureIsStatus2.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exitStatus reports err and turns it into a status. No other code chooses one
// for an error.
func exitStatus(command *cobra.Command, err error, stderr *ui.Output) int {
	if err == nil {
		return 0
	}
	if s, ok := errors.AsType[status](err); ok {
		return int(s)
	}
	if exit, ok := errors.AsType[*child.ExitError](err); ok {
		if !exit.Ran() {
			stderr.Error(err)
		}
		return exit.Status
	}
	if !errors.Is(err, syscall.EPIPE) { // a reader that has closed the pipe, as head does, needs no report
		stderr.Error(err)
	}
	writeHints(command, err, stderr)
	refusal, refused := errors.AsType[*client.RefusedError](err)
	stop, interrupted := errors.AsType[child.Interruption](err)
	switch {
	case refused:
		return int(refusal.Code)
	case interrupted:
		return int(statusSignal) + int(stop.Signal)
	case errors.Is(err, consume.ErrTimedOut):
		return int(statusTimedOut)
	case command.Annotations["failure"] != "":
		return int(statusInvalid)
	}
	return int(statusNo)
}

func writeHints(command *cobra.Command, err error, stderr *ui.Output) {
	if _, ok := errors.AsType[tree.CatchAllError](err); ok {
		stderr.Hint("name the branches that this user may read, as in: mq tree 'home/#' 'plant/#'")
		stderr.Hint("EMQX's default ACL denies just # and +/#, and these two filters match the same topics: mq tree + '+/+/#'")
		return
	}
	if hint := nextStep(command, err); hint != "" {
		stderr.Hint("%s", hint)
	}
	if failed, ok := errors.AsType[*target.OriginError](err); ok {
		stderr.Hint("%s", failed.Origin)
	}
}

// nextStep returns what the user can do about err, or "".
func nextStep(command *cobra.Command, err error) string {
	if _, ok := errors.AsType[usageError](err); ok {
		return fmt.Sprintf("'%s --help' shows the flags, with examples", command.CommandPath())
	}
	if hinted, ok := errors.AsType[*admin.HintedError](err); ok {
		return hinted.Hint
	}
	if hint := bridgeHint(err); hint != "" && command.Name() == "bridge" {
		return hint
	}
	if _, hasOrigin := errors.AsType[*target.OriginError](err); !hasOrigin && errors.Is(err, syscall.ECONNREFUSED) {
		return "nothing listens there; check -h, -p, --brokers and MQ_URL, or start a broker with 'mq serve'"
	}
	if errors.Is(err, client.ErrAuthChallenge) {
		return oneStepAuthentication
	}
	if errors.Is(err, client.ErrNoQoS2) {
		return "use -q 1; RabbitMQ, for one, has no QoS 2, and cannot announce that on MQTT 3"
	}
	if command.Name() == "pub" && errors.Is(err, client.ErrHungUp) && errors.Is(err, client.ErrConnectionLost) {
		return hangUpHint(command.Flags())
	}
	if late, ok := errors.AsType[*client.NoReplyError](err); ok {
		return noReplyHint(late)
	}
	if refusal, ok := errors.AsType[*client.RefusedError](err); ok {
		if refusal.Op == client.OpPublish && refusal.Code == byte(wire.NotAuthorized) && match.Reserved(refusal.Subject) {
			return "brokers keep most topics that start with $ for themselves"
		}
		if hint := loginHint(command.Flags(), err); hint != "" {
			return hint
		}
		return refusalHints[wire.ConnackCode(refusal.Code)]
	}
	return ""
}

func hangUpHint(flags *pflag.FlagSet) string {
	const hint = "a broker may refuse a publish by hanging up, and its log should say why; " +
		"check the topic, the size and this user's rights"
	if flags.Lookup("qos").Value.String() == "2" {
		return hint + ", and try -q 1"
	}
	return hint
}

const oneStepAuthentication = "mq has enhanced authentication only in one step, " +
	"with -D connect authentication-method NAME and -D connect authentication-data DATA; " +
	"use a method that the broker takes that way, or -u and -P, or --cert and --key"

var refusalHints = map[wire.Code]string{
	wire.BadAuthenticationMethod: oneStepAuthentication,
	wire.UnsupportedVersion:      "choose another version with -V",
	wire.ClientIDNotValid:        "give another client id with -i",
	wire.BadUsernameOrPassword:   "check -u and -P",
	wire.NotAuthorized:           "check -u and -P, and what the broker's access rules allow that user",
	wire.SessionTakenOver:        "two clients cannot share an id; give each its own with -i",
	wire.QoSNotSupported:         "choose a lower QoS with -q",
	wire.SharedNotSupported:      "subscribe without the $share prefix; every subscriber then gets every message",
}
