package cmd

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"example.com/mq/internal/connect/contextfile"
	"example.com/mq/internal/net/transport"
)

// This file merges the connection flags with the settings of a context, or of a parent mq.

// typedSettings returns those of the given flags that a context stores and a child inherits.
func typedSettings(flags *pflag.FlagSet) (settings []contextfile.Setting, err error) {
	for _, stored := range contextfile.Flags {
		f := flags.Lookup(stored.Name)
		if !f.Changed {
			continue
		}
		// Only a duration of zero is empty.
		values := []string{cmp.Or(f.Value.String(), "0")}
		switch {
		case stored.Kind == contextfile.Switch && values[0] == "false":
			values = nil
		case stored.Kind == contextfile.Headers:
			values = f.Value.(pflag.SliceValue).GetSlice()
		case stored.Kind == contextfile.Path:
			values[0], err = filepath.Abs(values[0])
		}
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", f.Name, err)
		}
		for _, value := range values {
			settings = append(settings, contextfile.Setting{Flag: f.Name, Value: value})
		}
	}
	return settings, nil
}

// applySettings sets each flag that was not given. source is the file or the variable that has the settings.
func (o *addressOptions) applySettings(flags *pflag.FlagSet, settings []contextfile.Setting, source string) error {
	typedHeaders := slices.Clone(o.headers)
	for _, s := range settings {
		isTLS := slices.Contains(tlsFlags, s.Flag)
		overridden := flags.Changed(s.Flag) || isTLS && o.noTLS
		if s.Flag == "ws-header" {
			overridden = slices.ContainsFunc(typedHeaders, func(typed string) bool { return isSameHeader(typed, s.Value) })
		}
		if overridden {
			continue
		}
		// Value.Set leaves the flag unchanged in pflag's eyes, so no check takes it for a typed one.
		if err := flags.Lookup(s.Flag).Value.Set(s.Value); err != nil {
			return fmt.Errorf("%s, line %d: %s: %w", source, s.Line, s.Flag, err)
		}
		o.settings = append(o.settings, s)
		for i := range o.brokers {
			e := &o.brokers[i].Endpoint
			e.TLS = e.TLS || isTLS
			e.WebSocket = e.WebSocket || o.webSocket
		}
	}
	return nil
}

// isStream reports whether a setting names a file that only this process can read, such as a pipe or standard input.
func isStream(s contextfile.Setting) bool {
	if kind, _ := contextfile.KindOf(s.Flag); kind != contextfile.Path || s.Flag == "tls-keylog" {
		return false
	}
	if s.Value == "/dev/stdin" || strings.HasPrefix(s.Value, "/dev/fd/") || strings.HasPrefix(s.Value, "/proc/self/") {
		return true
	}
	info, err := os.Stat(s.Value)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

func isSameHeader(a, b string) bool {
	nameOfA, _, _ := strings.Cut(a, ":")
	nameOfB, _, _ := strings.Cut(b, ":")
	return strings.EqualFold(nameOfA, nameOfB)
}

// settingOrigin names where the value of a flag came from.
func (o *addressOptions) settingOrigin(flags *pflag.FlagSet, name string) string {
	switch {
	case flags.Changed(name):
		return flagOrigin(flags, name)
	case o.context != nil:
		return o.context.String()
	}
	return inheritedOrigin
}

// inheritedOrigin names the source of what a parent mq handed down.
const inheritedOrigin = "the parent mq (" + transport.InheritedVariable + ")"
