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
	name, password []offered // in order of precedence
}

// An offered is a user name or a password, and the flag or variable that gave it.
type offered struct{ text, origin string }

// login prefers flags to -L and --brokers, those to the variables, and those to MQ_URL.
func (o *addressOptions) login(flags *pflag.FlagSet, b transport.Broker) login {
	gather := func(flag, variable, inURL string, isInURL bool) (all []offered) {
		if text := os.Getenv(variable); text != "" {
			all = append(all, offered{text, variable})
		}
		switch {
		case !isInURL:
		case o.urlFrom == "MQ_URL":
			all = append(all, offered{inURL, o.urlFrom})
		default:
			all = slices.Insert(all, 0, offered{inURL, o.urlFrom})
		}
		if f := flags.Lookup(flag); f.Changed {
			all = slices.Insert(all, 0, offered{f.Value.String(), flagOrigin(flags, flag)})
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
