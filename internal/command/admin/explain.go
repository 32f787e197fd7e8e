package admin

import (
	"errors"
	"strings"

	"example.com/mq/internal/connect/adminapi"
)

// A HintedError is an error with what the user can do about it.
type HintedError struct {
	error
	Hint string
}

func (e *HintedError) Unwrap() error { return e.error }

// Explain adds the next step to an error of the socket, and returns any other as it is.
func (c Command) Explain(err error) error {
	if refusal, ok := errors.AsType[*adminapi.Refusal](err); ok {
		return &HintedError{err, c.afterRefusal(refusal)}
	}
	failure, ok := errors.AsType[*adminapi.SocketError](err)
	switch {
	case !ok:
		return err
	case failure.MayBeDone:
		return &HintedError{err, strings.TrimSpace(failure.NextStep + "\nbefore you repeat the command, see with --dry-run what is left to do")}
	}
	return &HintedError{err, failure.NextStep}
}

func (c Command) afterRefusal(r *adminapi.Refusal) string {
	name := r.Subject.Name
	isUnknown := r.Reason.Code == adminapi.CodeNotFound
	if r.Subject.IsGroup && name != "" && name[0] != '$' && (isUnknown || r.Reason.Code == adminapi.CodeBadRequest) {
		return lacksShare(name, r.Reason.Nearest)
	}
	switch r.Reason.Code {
	case adminapi.CodeNotFound:
		if r.Subject.IsGroup {
			return "to list the groups: " + c.Suggest("groups", "")
		}
		return "to list the clients: " + c.Suggest("clients", "")
	case adminapi.CodeNotConnected:
		return "to end its session: " + c.Suggest("forget", name)
	case adminapi.CodeNoBacklog:
		return "name a member with --client; to list them: " + c.Suggest("groups", name)
	case adminapi.CodeNoDataDir:
		return "a broker stores its sessions and messages only when it is started with --data-dir"
	case adminapi.CodeTooLarge:
		return "ask for fewer with -n"
	case adminapi.CodeNoRoute:
		return "the broker may be older than this mq; use the mq that it runs"
	case adminapi.CodeUnavailable, adminapi.CodeFailed:
		return "see the broker's log, and try again"
	case adminapi.CodeNotStored:
		return "see the broker's log, and the free space of its data directory"
	}
	return ""
}

func lacksShare(name, nearest string) string {
	if nearest == "$queue"+name {
		return "the group lacks its $queue, which a shell drops unless it is in single quotes: " + shellWord(nearest)
	}
	if name[0] == '/' {
		return "the group lacks its $share, which a shell drops unless it is in single quotes: " + shellWord("$share"+name)
	}
	return "a group is named in full, with its $share and in single quotes, as in '$share/workers/jobs'; peek and purge take a client's id with --client"
}
