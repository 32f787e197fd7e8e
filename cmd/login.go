package cmd

import (
	"fmt"
	"math"
	"os"

	"github.com/spf13/pflag"

	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/process/child"
)

// A login is the credentials for one broker, with their origins.
type login struct {
	transport.Credentials
	name, password []credential // in order of precedence
}

// A credential is a user name or a password, and the flag, variable or context that gave it.
type credential struct{ text, origin string }

// add puts what c has behind the names and passwords that l has already.
func (l *login) add(c transport.Credentials, origin string) {
	if c.Username != "" {
		l.name = append(l.name, credential{c.Username, origin})
	}
	if c.Password != nil {
		l.password = append(l.password, credential{string(c.Password), origin})
	}
}

// login returns the credentials for b. In order of precedence they come from -u, -P and --password-command,
// from a context, -L or --brokers, from MQ_USERNAME and MQ_PASSWORD, from MQ_URL, and from a parent mq.
func (o *addressOptions) login(flags *pflag.FlagSet, b transport.Broker) (l login) {
	if flags.Changed("username") {
		l.name = []credential{{o.username, flagOrigin(flags, "username")}}
	}
	if flags.Changed("pw") {
		l.password = []credential{{o.password, flagOrigin(flags, "pw")}}
	} else if o.passwordCommand != "" {
		l.password = []credential{{o.password, o.passwordCommandOrigin(flags)}}
	}
	if o.context != nil {
		l.add(o.context.Login, o.context.String())
	}
	var inherited transport.Credentials
	if same := o.parent.Find(b.Endpoint); same != nil {
		inherited = transport.Credentials{Username: same.Username, Password: same.Password}
		if same.HasInURL(b.Credentials) { // The parent's flags may have overridden these.
			b.Credentials = transport.Credentials{}
		}
	}
	if o.urlFrom != "MQ_URL" {
		l.add(b.Credentials, o.urlFrom)
	}
	o.addVariables(&l)
	if o.urlFrom == "MQ_URL" {
		l.add(b.Credentials, o.urlFrom)
	}
	l.add(inherited, inheritedOrigin)

	if l.name != nil {
		l.Username = l.name[0].text
	}
	// A script's -u "$USER" -P "$PASSWORD", with neither set, sends no password.
	if l.password != nil && l.Username+l.password[0].text != "" {
		l.Password = []byte(l.password[0].text)
	}
	return l
}

// addVariables adds MQ_USERNAME and MQ_PASSWORD to l.
func (o *addressOptions) addVariables(l *login) {
	read := func(variable string) string {
		text := o.getenv(variable)
		if o.parent != nil && text == string(o.parent.Variables[variable]) {
			return ""
		}
		return text
	}
	name, password := read("MQ_USERNAME"), read("MQ_PASSWORD")
	// Another user's password must not fill the gap in a context that has only a name.
	isAnotherUser := o.context != nil && name != "" && l.name != nil && l.name[0].text != name
	if name != "" {
		l.name = append(l.name, credential{name, "MQ_USERNAME"})
	}
	if password != "" && !isAnotherUser {
		l.password = append(l.password, credential{password, "MQ_PASSWORD"})
	}
}

func (o *addressOptions) passwordCommandOrigin(flags *pflag.FlagSet) string {
	if flags.Changed("password-command") {
		return flagOrigin(flags, "password-command")
	}
	return "the password command of " + o.context.String()
}

// runningVariable holds the password command while that runs. An mq in the command
// might use the same context, and would otherwise run the command again without end.
const runningVariable = "MQ_RUNNING_PASSWORD_COMMAND"

// runPasswordCommand sets the password, if a command gives it. No error quotes the command or its output.
func (o *addressOptions) runPasswordCommand(flags *pflag.FlagSet) (err error) {
	if o.passwordCommand == "" {
		return nil
	}
	origin := o.passwordCommandOrigin(flags)
	if os.Getenv(runningVariable) == o.passwordCommand {
		return fmt.Errorf("%s runs an mq that needs the same password; name another broker for that mq", origin)
	}
	o.password, err = child.FirstLine(o.passwordCommand, []string{runningVariable + "=" + o.passwordCommand}, math.MaxUint16)
	switch {
	case err != nil:
		return fmt.Errorf("%s failed: %w; it must print the password and exit 0", origin, err)
	case o.password == "":
		return fmt.Errorf("%s printed no password; it must be the first line of standard output", origin)
	}
	return nil
}
