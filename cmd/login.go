package cmd

import (
	"os"
	"slices"

	"github.com/spf13/pflag"

	"example.com/mq/internal/net/transport"
)

// A login is the credentials for one broker, with their origins.
type login struct {
	transport.Credentials
	name, password []credential // in order of precedence
}

// A credential is a user name or a password, and the flag or variable that gave it.
type credential struct{ text, origin string }

// login returns the credentials for b. In order of precedence they come from -u and -P,
// from -L or --brokers, from MQ_USERNAME and MQ_PASSWORD, and from MQ_URL.
func (o *addressOptions) login(flags *pflag.FlagSet, b transport.Broker) login {
	gather := func(flag, variable, inURL string, isInURL bool) (all []credential) {
		if text := os.Getenv(variable); text != "" {
			all = append(all, credential{text, variable})
		}
		if isInURL && o.urlFrom == "MQ_URL" {
			all = append(all, credential{inURL, o.urlFrom})
		} else if isInURL {
			all = slices.Insert(all, 0, credential{inURL, o.urlFrom})
		}
		if f := flags.Lookup(flag); f.Changed {
			all = slices.Insert(all, 0, credential{f.Value.String(), flagOrigin(flags, flag)})
		}
		return all
	}
	l := login{
		name:     gather("username", "MQ_USERNAME", b.Credentials.Username, b.Credentials.Username != ""),
		password: gather("pw", "MQ_PASSWORD", string(b.Credentials.Password), b.Credentials.Password != nil),
	}
	if l.name != nil {
		l.Username = l.name[0].text
	}
	// A script's -u "$USER" -P "$PASSWORD", with neither set, sends no password.
	if l.password != nil && l.Username+l.password[0].text != "" {
		l.Password = []byte(l.password[0].text)
	}
	return l
}
