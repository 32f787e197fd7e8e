package cmd

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"example.com/mq/internal/connect/contextfile"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/net/transport"
)

// This file chooses the context of a command that connects, and says which it is.

// brokerFlags are the flags that say where the broker is. Each wins over any context.
var brokerFlags = []string{"host", "port", "url", "unix", "brokers"}

// A chosenContext is a context, and what chose it.
type chosenContext struct {
	*contextfile.Context
	chosenBy string // --context, MQ_CONTEXT or 'mq context use'
}

func (c *chosenContext) String() string { return "the context " + c.Name }

// origin is the hint that follows a failure to connect.
func (c *chosenContext) origin() target.Origin {
	const format = "the address and settings came from %v, chosen by %s; 'mq context show %s' shows them"
	return target.Origin(fmt.Sprintf(format, c, c.chosenBy, c.Name))
}

// chooseContext returns the context that gives the broker, or nil if none does.
func (o *addressOptions) chooseContext(flags *pflag.FlagSet) (*chosenContext, error) {
	namesBroker := len(given(flags, brokerFlags...)) > 0
	switch variable := o.getenv(transport.ContextVariable); {
	case flags.Changed("context"):
		c, err := loadContext(o.contextName, cmp.Or(o.contextFlag, flagOrigin(flags, "context")))
		if namesBroker {
			return nil, err
		}
		return c, err
	case namesBroker || o.serve:
		return nil, nil
	case variable != "":
		return loadContext(variable, transport.ContextVariable)
	case o.ignoresEnvironment || o.ignoresContextInUse || o.getenv("MQ_URL") != "":
		return nil, nil
	}
	store, noHome := contextfile.UserStore()
	if noHome != nil {
		return nil, nil
	}
	c, err := store.LoadInUse()
	if c == nil {
		return nil, err
	}
	return &chosenContext{c, "'mq context use'"}, nil
}

func loadContext(name, chosenBy string) (*chosenContext, error) {
	store, err := contextfile.UserStore()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", chosenBy, err)
	}
	c, err := store.Load(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", chosenBy, err)
	}
	return &chosenContext{c, chosenBy}, nil
}

// readContext takes the brokers from the context, and its password command unless a flag gives the password.
func (o *addressOptions) readContext(flags *pflag.FlagSet) {
	o.urlFrom = o.context.String()
	o.brokers = slices.Clone(o.context.Brokers)
	if len(given(flags, "pw", "password-command")) == 0 {
		o.passwordCommand = o.context.PasswordCommand
	}
}

// reportContext shows a person which context is used, and warns anyone whose --context is not.
func (o *connectOptions) reportContext() {
	switch {
	case o.context != nil && o.err.Terminal:
		o.err.Status("using %v (%s)", o.context, o.context.Addresses())
	case o.context == nil && o.flags.Changed("context"):
		o.err.Warn("%s names the broker, so nothing of the context %s is used", given(o.flags, brokerFlags...)[0], o.contextName)
	}
}
