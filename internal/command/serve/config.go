package serve

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"

	"example.com/mq/internal/command/serve/conffile"
	"example.com/mq/internal/net/tlsfile"
	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/process/account"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/ui"
)

// A configuration is a mosquitto.conf that is in use.
type configuration struct {
	*conffile.Plan
	path  string
	flags conffile.Flags
}

// loadConfiguration also becomes the user that the file names, so that all else is opened with that one's rights.
func (o *Options) loadConfiguration() (*configuration, error) {
	c := &configuration{path: o.Config, flags: conffile.Flags{Options: o.Options, FreePort: len(o.Command) > 0}}
	// A reload must get the same passphrases, which may have been typed, and never ask for another.
	passphrases := map[string]*tlsfile.Passphrase{}
	c.flags.Passphrase = func(keyFile string) *tlsfile.Passphrase {
		if passphrases[keyFile] == nil {
			passphrases[keyFile] = o.Passphrase(keyFile)
			if c.Plan != nil && keyFile != "" {
				passphrases[keyFile].Ask = nil
			}
		}
		return passphrases[keyFile]
	}
	plan, err := conffile.Load(c.path, c.flags)
	if err != nil {
		return nil, err
	}
	c.Plan = plan
	if err := becomeUser(c.User.Text); err != nil {
		c.remark(c.User, true, "user: %v", err)
	}
	c.CheckInputs()
	return c, nil
}

func (c *configuration) remark(on textfile.Value, stops bool, format string, args ...any) {
	c.Remarks = append(c.Remarks, conffile.Remark{Place: on.Place, Text: fmt.Sprintf(format, args...), Stops: stops})
}

// becomeUser does as mosquitto does: nothing unless it is root, and nobody stands in for a missing user mosquitto.
func becomeUser(name string) error {
	if name == "" || name == "root" || !account.IsRoot() {
		return nil
	}
	u, err := user.Lookup(name)
	if err != nil && name == "mosquitto" {
		u, err = user.Lookup("nobody")
	}
	if err != nil {
		return fmt.Errorf("there is no user %.40q on this machine; add it, or name another", name)
	}
	if err := account.Become(u); err != nil {
		return fmt.Errorf("cannot become %s: %w", u.Username, err)
	}
	return nil
}

// maxRemarks is how many a start or a reload prints. --check lists them all.
const maxRemarks = 20

// refusal returns why a plan must not be carried out, or nil.
func refusal(plan *conffile.Plan) error {
	var reasons []error
	stops := plan.Stops()
	for _, remark := range stops[:min(len(stops), maxRemarks)] {
		reasons = append(reasons, errors.New(remark.String()))
	}
	if more := len(stops) - maxRemarks; more > 0 {
		reasons = append(reasons, fmt.Errorf("%d more lines are in the way, and --check lists them", more))
	}
	return errors.Join(reasons...)
}

func (c *configuration) checkStorageFlags() error {
	if c.Host.Broker.MaxDiskBytes > 0 && c.Host.Broker.DataDir == "" {
		return fmt.Errorf("--max-disk-bytes needs --data-dir, or persistence true in %s", c.path)
	}
	return nil
}

// warnings are those that belong to no line.
func (c *configuration) warnings() (warnings []string) {
	if c.IsEmpty {
		warnings = append(warnings, c.path+" has no settings, so mosquitto's defaults apply")
	}
	if c.User.Text == "" && account.IsRoot() {
		warnings = append(warnings, "mq stays root, where mosquitto would become the user mosquitto; add a user line to "+c.path)
	}
	if _, err := os.Stat(c.OldStore); err == nil {
		warnings = append(warnings, c.describeOldStore())
	}
	return warnings
}

func (c *configuration) describeOldStore() string {
	broker := "--brokers " + ui.ShellQuote(preferPlain(c.endpoints()).Reachable().String())
	return c.OldStore + " is mosquitto's, and mq does not read it. To copy the retained messages, " +
		"add the login of a user who may read and write every topic to these commands.\n" +
		"While mosquitto runs: mq sub " + broker + " -q 2 --retained-only --json --idle 5 '#' >retained.jsonl\n" +
		"Once mq runs: mq pub " + broker + " --json <retained.jsonl\n" +
		"Sessions and their queues cannot be copied. Move the file away to end this warning."
}

func (c *configuration) endpoints() (all []transport.Endpoint) {
	for _, l := range c.Host.Listeners {
		all = append(all, l.Endpoint)
	}
	return all
}

// preferPlain returns the endpoint that a client needs the least to reach.
func preferPlain(endpoints []transport.Endpoint) transport.Endpoint {
	at := slices.IndexFunc(endpoints, func(e transport.Endpoint) bool { return !e.TLS && !e.WebSocket })
	return endpoints[max(at, 0)]
}

// writePIDFile returns what removes the file again.
func (c *configuration) writePIDFile() (remove func()) {
	path := c.PIDFile.Text
	if path == "" {
		return func() {}
	}
	if err := os.WriteFile(path, []byte(strconv.Itoa(os.Getpid())), 0o644); err != nil {
		c.remark(c.PIDFile, false, noPIDFile, err)
		return func() {}
	}
	return func() { _ = os.Remove(path) }
}

// The remarks on files that the broker can do without.
const (
	noPIDFile = "pid_file: %v; mq runs without it"
	noLogFile = "log_dest: %v; mq logs to standard error alone"
)
