package cmd

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/pflag"
)

// explainFlagError rewords those of pflag's errors that quote more than the mistake.
// The rest of the word may be a password, as in -zPsecret or -pw=secret.
func explainFlagError(flags *pflag.FlagSet, err error) error {
	if e, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if short := e.GetSpecifiedShortnames(); short != "" {
			return fmt.Errorf("unknown shorthand flag: -%.1s%s", short, suggestShorthand(flags, short))
		}
		name := leadingName(e.GetSpecifiedName())
		return fmt.Errorf("unknown flag: --%s%s", name, suggestFlag(flags, name))
	}
	if e, ok := errors.AsType[*pflag.InvalidSyntaxError](err); ok {
		return fmt.Errorf("bad flag syntax: %s", leadingName(e.GetSpecifiedFlag()))
	}
	if e, ok := errors.AsType[*pflag.InvalidValueError](err); ok && mayHoldSecret(e.GetValue()) {
		if e.GetFlag().Value.Type() == "bool" { // pflag's cause would quote the value again.
			return fmt.Errorf("--%s takes no value", e.GetFlag().Name)
		}
		return fmt.Errorf("invalid argument for --%s: %w", e.GetFlag().Name, e.Unwrap())
	}
	return err
}

// mayHoldSecret reports whether a flag's value looks like a URL with credentials, or
// like another flag that was taken for the value.
func mayHoldSecret(value string) bool {
	return strings.ContainsAny(value, "=@") || strings.Contains(value, "-P") || strings.Contains(value, "--pw")
}

// suggestFlag prefers a flag that is a typo or two away to one that only has a similar name.
func suggestFlag(flags *pflag.FlagSet, name string) string {
	name = strings.ToLower(name[:min(len(name), 100)])
	typos := min(2, len(name)/2)
	best, least := "", typos+2
	flags.VisitAll(func(f *pflag.Flag) {
		distance := levenshtein.ComputeDistance(name, f.Name)
		placeholder, _ := pflag.UnquoteUsage(f)
		if len(name) > 2 && (strings.Contains(f.Name, name) || strings.HasPrefix(name, f.Name) || name == placeholder) {
			distance = min(distance, typos+1)
		} else if distance > typos {
			return
		}
		if distance < least && !f.Hidden {
			best, least = f.Name, distance
		}
	})
	if best == "" {
		return ""
	}
	return "; did you mean --" + best + "?"
}

// suggestShorthand finds a long flag that was typed with one dash, or the letter in its other case.
func suggestShorthand(flags *pflag.FlagSet, typed string) string {
	if f := flags.Lookup(typed); f != nil {
		return "; did you mean --" + f.Name + "?"
	}
	for _, letter := range []string{strings.ToLower(typed[:1]), strings.ToUpper(typed[:1])} {
		if len(letter) == 1 && flags.ShorthandLookup(letter) != nil {
			return "; did you mean -" + letter + "?"
		}
	}
	return ""
}

// leadingName cuts text off at the first character that no flag's name has.
func leadingName(text string) string {
	endsName := func(r rune) bool { return r != '-' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if end := strings.IndexFunc(text, endsName); end >= 0 {
		return text[:end] + "..."
	}
	return text
}
