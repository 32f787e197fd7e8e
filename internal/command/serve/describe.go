package serve

import (
	"fmt"
	"log/slog"
	"strings"

	"example.com/mq/internal/connect/host"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/text/words"
	"example.com/mq/internal/ui"
)

// This file has the part of --check's report that says what the broker would do.

func (r *checkReport) describeFlags(o *host.Options) {
	for _, e := range o.Endpoints {
		var ways []string
		if e.TLS && o.TLS.CAFile != "" {
			ways = append(ways, "certificates from "+o.TLS.CAFile)
		}
		if o.PasswordFile != "" {
			ways = append(ways, "users of "+o.PasswordFile)
		}
		if anonymous, _ := o.AdmitsAnonymous(); anonymous { // host.Check has reported the error
			ways = append(ways, "anonymous clients")
		}
		who := listOf(ways)
		if e.TLS && o.TLS.RequireCert {
			who += ", each with a certificate"
		}
		r.line("listen", "%v for %s", e, who)
	}
}

func listOf(ways []string) string {
	if len(ways) == 0 {
		return "nobody"
	}
	return strings.Join(ways, " and ")
}

func (r *checkReport) describeListeners(listeners []host.Listener) {
	for _, l := range listeners {
		r.line("listen", "%v for %s", l.Binding, strings.Join(append([]string{whoGetsIn(l)}, conditionsOf(l)...), ", "))
	}
}

func whoGetsIn(l host.Listener) string {
	a := l.Admission
	if a.NameFrom != "" {
		return fmt.Sprintf("users named by their certificate's %s", a.NameFrom)
	}
	var ways []string
	if a.PasswordFile != "" {
		ways = append(ways, "users of "+a.PasswordFile)
	}
	if a.Anonymous {
		ways = append(ways, "anonymous clients")
	}
	return listOf(ways)
}

func conditionsOf(l host.Listener) (conditions []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			conditions = append(conditions, fmt.Sprintf(format, args...))
		}
	}
	a := l.Admission
	add(l.TLS.RequireCert, "each with a certificate from %s", strings.Trim(l.TLS.CAFile+" "+l.TLS.CAPath, " "))
	add(l.TLS.CRLFile != "", "less those in %s", l.TLS.CRLFile)
	add(l.Endpoint.TLS, "serving %s", l.TLS.CertFile)
	add(a.NameAsClientID, "with the user name as client id")
	add(a.NeedsClientID, "with a client id")
	add(a.ClientIDPrefix != "", "with a client id that starts with %s", a.ClientIDPrefix)
	for v := wire.V31; v <= wire.V5; v++ {
		add(a.Refused&(1<<v) != 0, "not on MQTT %v", v)
	}
	add(l.Endpoint.WebSocket && len(l.Origins) == 0, "from any web page")
	add(l.Endpoint.WebSocket && len(l.Origins) > 0, "from the web pages of %s", strings.Join(l.Origins, " and "))
	add(l.MaxConnections > 0, "at most %d at once", l.MaxConnections)
	return conditions
}

func (r *checkReport) describeBroker(o *host.Options, metrics string) {
	c := &o.Broker
	if o.ACLFile != "" {
		r.line("acl", "%s", o.ACLFile)
	} else {
		r.line("acl", "none, so every client may use every topic")
	}
	if c.DataDir != "" {
		r.line("store", "%s", c.DataDir)
	} else {
		r.line("store", "in memory alone")
	}
	limits := []string{fmt.Sprintf("--when-full %s --when-denied %s", c.WhenFull, c.WhenDenied)}
	add := func(applies bool, flag string, value any) {
		if applies {
			limits = append(limits, fmt.Sprint(flag, " ", value))
		}
	}
	add(c.MaxPacketSize > 0, "--max-packet-size", c.MaxPacketSize)
	add(c.ReceiveMaximum > 0, "--receive-maximum", c.ReceiveMaximum)
	add(c.MaxKeepAlive > 0, "--max-keepalive", c.MaxKeepAlive)
	add(c.MaxConnections > 0, "--max-connections", c.MaxConnections)
	add(c.MaxQueueBytes > 0, "--max-queue-bytes", c.MaxQueueBytes)
	add(c.MaxSessionExpiry > 0, "--max-session-expiry", c.MaxSessionExpiry)
	if c.MaxQoS != nil {
		add(true, "--max-qos", *c.MaxQoS)
	}
	if c.NoRetain {
		limits = append(limits, "--no-retain")
	}
	r.line("limits", "%s", strings.Join(limits, " "))
	if c.MaxPayloadSize > 0 {
		r.line("limits", "payloads of up to %s", ui.Count(c.MaxPayloadSize, "byte", "bytes"))
	}
	if metrics != "" {
		r.line("metrics", "%s", metrics)
	}
}

func (r *checkReport) describeConfiguration(c *configuration) {
	what := "warnings"
	switch c.LogLevel {
	case slog.LevelInfo:
		what = "warnings, connections and subscriptions"
	case slog.LevelDebug:
		what = "everything"
	}
	if c.LogFile.Text != "" {
		r.line("log", "%s, to standard error and %s", what, c.LogFile.Text)
	} else {
		r.line("log", "%s, to standard error", what)
	}
	if c.User.Text != "" {
		r.line("user", "%s, if root starts it", c.User.Text)
	}
	for _, b := range c.Bridges {
		r.line("bridge", "%s to %s, with %s out and %d in",
			b.Name, strings.Join(words.Strings(b.Endpoints), " or "), ui.Count(len(b.Out), "topic", "topics"), len(b.In))
	}
}
