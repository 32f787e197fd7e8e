// Package contexts is mq context, which adds, chooses, shows and removes named brokers.
package contexts

import (
	"errors"
	"fmt"
	"os"

	"example.com/mq/internal/connect/contextfile"
	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/ui"
)

// A Command runs the verbs of mq context on one store.
type Command struct {
	ui.Streams
	Store contextfile.Store
}

// Add stores a context. One that has the same name is kept, unless replace is set.
func (c Command) Add(context *contextfile.Context, replace bool) error {
	done := "added"
	if c.Store.Has(context.Name) {
		if !replace {
			return fmt.Errorf("there is a context %q already; add --replace to replace it, or choose another name", context.Name)
		}
		done = "replaced"
	}
	if err := c.Store.Save(context); err != nil {
		return err
	}
	c.confirm("%s the context %s, for %s", done, context.Name, context.Addresses())
	return nil
}

// Use makes a context the one in use, if its file can be read.
func (c Command) Use(name string) error {
	context, err := c.Store.Load(name)
	if err != nil {
		return err
	}
	if err := c.Store.Use(name); err != nil {
		return err
	}
	c.confirm("the context %s is now in use, for %s", name, context.Addresses())
	c.warnOfOverride(name)
	return nil
}

// UseNone leaves no context in use.
func (c Command) UseNone() error {
	if err := c.Store.UseNone(); err != nil {
		return err
	}
	c.confirm("no context is in use")
	return nil
}

// Remove deletes a context. If that was in use, then none is.
func (c Command) Remove(name string) error {
	inUse, _ := c.Store.InUse() // A damaged file names no context.
	wasInUse := inUse != "" && inUse == name
	if !wasInUse || c.Store.Has(name) {
		if err := c.Store.Remove(name); err != nil {
			return err
		}
	}
	c.confirm("removed the context %s", name)
	if !wasInUse {
		return nil
	}
	if err := c.Store.UseNone(); err != nil {
		return err
	}
	c.Stderr.Warn("the context %s was in use, so commands that name no broker now go to localhost", name)
	return nil
}

// List prints every context that can be read, and returns the faults of the others.
func (c Command) List() error {
	names, err := c.Store.Names()
	if err != nil {
		return err
	}
	inUse, err := c.Store.InUse()
	if inUse != "" && !c.Store.Has(inUse) {
		_, err = c.Store.LoadInUse()
	}
	faults := []error{err}
	var all []*contextfile.Context
	for _, name := range names {
		context, err := c.Store.Load(name)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		all = append(all, context)
	}
	if len(names) == 0 {
		c.confirm("there are no contexts; make one with 'mq context add NAME -h HOST'")
	}
	faults = append(faults, writeList(c.Stdout, all, inUse))
	if inUse != "" && c.Stderr.Terminal {
		c.warnOfOverride(inUse)
	}
	return errors.Join(faults...)
}

// Show prints a context without its secrets.
func (c Command) Show(name string) error {
	context, err := c.Store.Load(name)
	if err != nil {
		return err
	}
	return writeContext(c.Stdout, context)
}

// confirm tells a person what was done. A script has the exit status.
func (c Command) confirm(format string, args ...any) {
	if c.Stderr.ForPeople {
		c.Stderr.Status(format, args...)
	}
}

// warnOfOverride says so if a variable keeps commands from the context in use.
func (c Command) warnOfOverride(inUse string) {
	variable := transport.ContextVariable
	if os.Getenv(variable) == inUse {
		return
	}
	if os.Getenv(variable) == "" {
		variable = "MQ_URL"
	}
	if os.Getenv(variable) != "" {
		c.Stderr.Warn("%s is set, and wins over the context in use; unset it to reach %s", variable, inUse)
	}
}
