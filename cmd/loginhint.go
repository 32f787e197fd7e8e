package cmd

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/net/wsconn"
	"example.com/mq/pkg/client"
)

// This file says, after a refusal, where the credentials came from.

// describeOrigin names the source that won, and any other value that it hides.
func describeOrigin(thing string, all []credential) string {
	if len(all) == 0 {
		return "no " + thing + " was given"
	}
	text := fmt.Sprintf("the %s came from %s", thing, all[0].origin)
	if all[0].text == "" {
		text += " and is empty"
	}
	if hidden := slices.IndexFunc(all, func(other credential) bool { return other.text != all[0].text }); hidden > 0 {
		text += ", which overrides " + all[hidden].origin
	}
	return text
}

// describeLogin quotes neither the name nor the password, since either can be a token.
func (o *addressOptions) describeLogin(l login) string {
	text := describeOrigin("user name", l.name) + "; " + describeOrigin("password", l.password)
	switch {
	case l.name == nil && l.password == nil:
		text = "no user name or password was given; check -u and -P"
	case len(l.name) == 1 && len(l.password) == 1 && l.name[0].origin == l.password[0].origin:
		text = "the user name and password came from " + l.name[0].origin
	}
	for _, all := range [][]credential{l.name, l.password} {
		if all == nil || all[0].origin != o.urlFrom {
			continue
		}
		decoded, err := url.PathUnescape(all[0].text)
		if o.urlTopic != nil && err == nil && decoded != all[0].text {
			return text + "\n-L does not decode %XX in a user name or password; " +
				"write each sign itself, or use -u and -P, or --brokers, which decodes"
		}
	}
	return text
}

// describeRequest is for a refusal in HTTP, which comes before any user name is sent.
func (o *addressOptions) describeRequest(flags *pflag.FlagSet, e transport.Endpoint) string {
	var carried []string
	if e.Query != "" {
		carried = append(carried, "the query of "+o.urlFrom)
	}
	if len(o.headers) > 0 {
		carried = append(carried, "the headers of "+o.settingOrigin(flags, "ws-header"))
	}
	if carried == nil {
		return "the request had no credentials, since -u and -P go only in MQTT; " +
			"the broker may want a signed URL, or a token in --ws-header"
	}
	return "the request's credentials were " + strings.Join(carried, " and ") +
		"; a token or a signature there may be wrong, or have expired"
}

// The hints are kept as annotations of the flag -u, since exitStatus has only the
// command and its error. Each annotation has an entry for each broker.
const (
	addressesKey = "addresses"
	loginsKey    = "logins"
	requestsKey  = "requests"
)

// noteLogins stores the hints for loginHint, before anything connects.
func (o *addressOptions) noteLogins(flags *pflag.FlagSet) {
	withheld := ""
	if o.withheld {
		withheld = "\nthe credentials in MQ_URL were not sent, since they are for the host that it names"
	}
	notes := map[string][]string{}
	for _, b := range o.brokers {
		notes[addressesKey] = append(notes[addressesKey], b.Endpoint.Address())
		notes[loginsKey] = append(notes[loginsKey], o.describeLogin(o.login(flags, b))+withheld)
		notes[requestsKey] = append(notes[requestsKey], o.describeRequest(flags, b.Endpoint)+withheld)
	}
	for key, entries := range notes {
		_ = flags.SetAnnotation("username", key, entries) // It fails only for an unknown flag.
	}
}

// banned is the reason code of a CONNACK for a client that is shut out.
const banned wire.Code = 0x8a

// loginHint says where the credentials came from, if they may be why the broker refused. Otherwise it is "".
func loginHint(flags *pflag.FlagSet, err error) string {
	refusal, refused := errors.AsType[*client.RefusedError](err)
	user := flags.Lookup("username")
	if !refused || user == nil || user.Annotations[loginsKey] == nil {
		return ""
	}
	if _, inHTTP := errors.AsType[*wsconn.StatusError](err); inHTTP {
		return noteFor(refusal, user.Annotations, requestsKey)
	}
	code := wire.ConnackCode(refusal.Code)
	// MQTT 3 denies a subscription with the code that MQTT 5 calls an unspecified error.
	unspecified := code == wire.UnspecifiedError && (refusal.Op == client.OpConnect || refusal.Op == client.OpSubscribe)
	switch {
	case code == wire.NotAuthorized:
		return noteFor(refusal, user.Annotations, loginsKey) + "\ncheck the credentials, and what the broker's access rules allow"
	case code == wire.BadUsernameOrPassword, code == banned, unspecified:
		return noteFor(refusal, user.Annotations, loginsKey)
	}
	return ""
}

// noteFor returns the note of the broker that refused. If the refusal does not name
// the broker, and the notes differ, it returns them all.
func noteFor(refusal *client.RefusedError, annotations map[string][]string, key string) string {
	addresses, notes := annotations[addressesKey], annotations[key]
	if at := slices.Index(addresses, refusal.Subject); at >= 0 {
		return notes[at]
	}
	if len(slices.Compact(slices.Clone(notes))) == 1 {
		return notes[0]
	}
	lines := make([]string, len(notes))
	for i, note := range notes {
		lines[i] = "for " + addresses[i] + ", " + note
	}
	return strings.Join(lines, "\n")
}
