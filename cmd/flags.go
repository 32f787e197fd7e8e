package cmd

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/pflag"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/text/words"
	"example.com/mq/pkg/embedbroker"
)

// A value is a flag that is checked as it is parsed.
type value[T comparable] struct {
	target *T
	parse  func(string) (T, error)
	format func(T) string
}

func (v value[T]) Set(text string) error {
	parsed, err := v.parse(text)
	if err == nil {
		*v.target = parsed
	}
	return err
}

// String is empty for the zero value, which keeps it out of the help.
func (v value[T]) String() string {
	var zero T
	switch {
	case *v.target == zero:
		return ""
	case v.format != nil:
		return v.format(*v.target)
	}
	return fmt.Sprint(*v.target)
}

func (value[T]) Type() string { return "value" }

// choice is one of some words, which the shell offers too.
func choice[T ~string](target *T, allowed ...T) pflag.Value {
	return completable{value[T]{target: target, parse: func(text string) (T, error) {
		if !slices.Contains(allowed, T(text)) {
			return "", fmt.Errorf("choose from %q", allowed)
		}
		return T(text), nil
	}}, words.Of(allowed)}
}

// once is text that must not be given twice, since the second would silently replace the first.
func once(target *string, advice string) pflag.Value {
	given := false
	return value[string]{target: target, parse: func(text string) (string, error) {
		if given {
			return "", fmt.Errorf("give this flag once; %s", advice)
		}
		given = true
		return text, nil
	}}
}

// number is decimal only: pflag's own would read 010 as eight.
func number[T int | byte](target *T, least, most T) pflag.Value {
	return value[T]{target: target, parse: func(text string) (T, error) {
		n, err := strconv.Atoi(text)
		switch {
		case err == nil && n >= int(least) && n <= int(most):
			return T(n), nil
		case int(most) == noLimit:
			return 0, fmt.Errorf("give a whole number of at least %d", least)
		}
		return 0, fmt.Errorf("give a whole number from %d to %d", least, most)
	}}
}

func decimal(target *float64, least, most float64) pflag.Value {
	return value[float64]{target: target, parse: func(text string) (float64, error) {
		n, err := strconv.ParseFloat(text, 64)
		switch {
		case err == nil && n >= least && n <= most:
			return n, nil
		case most == math.MaxFloat64:
			return 0, errors.New("give a number above zero")
		}
		return 0, fmt.Errorf("give a number from %v to %v", least, most)
	}}
}

// noLimit is the upper bound of a number that has no limit of its own.
const noLimit = math.MaxInt32

func byteSize[N int | int64](target *N) pflag.Value {
	format := func(n N) string { return units.BytesSize(float64(n)) }
	return value[N]{target: target, format: format, parse: func(text string) (N, error) {
		n, err := units.RAMInBytes(text)
		if err != nil || n < 1 || int64(N(n)) != n {
			return 0, errors.New("give a size such as 4096, 64KiB or 16MiB")
		}
		return N(n), nil
	}}
}

// parseDuration takes a bare number as seconds.
func parseDuration(text string) (time.Duration, error) {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, errors.New("give a duration such as 500ms, 2s or 0.5")
	}
	return d, nil
}

func positiveDuration(target *time.Duration) pflag.Value {
	return value[time.Duration]{target: target, parse: func(text string) (time.Duration, error) {
		d, err := parseDuration(text)
		if err == nil && d == 0 {
			err = errors.New("give a duration above zero")
		}
		return d, err
	}}
}

// keepAlive is a duration that MQTT's keep-alive field can hold.
func keepAlive(target *time.Duration) pflag.Value {
	return value[time.Duration]{target: target, parse: func(text string) (time.Duration, error) {
		d, err := parseDuration(text)
		if err == nil && (d%time.Second != 0 || d > math.MaxUint16*time.Second) {
			err = errors.New("give whole seconds, up to 65535")
		}
		return d, err
	}}
}

func registerLike(flags *pflag.FlagSet, target **dialect.Dialect) {
	usage := "apply the rules and limits of a `broker`: " + strings.Join(dialect.Names(), ", ")
	flags.Func("like", usage, func(name string) (err error) {
		*target, err = dialect.Named(name)
		return err
	})
	offer(flags, "like", dialect.Names())
}

func registerStrategy(flags *pflag.FlagSet, target *embedbroker.Strategy) {
	*target = embedbroker.RoundRobin
	flags.Var(choice(target, embedbroker.Strategies()...), "strategy",
		"how a group picks a member, by `name`: "+words.Or(embedbroker.Strategies()))
}

// given returns those of the named flags that are on the command line, as they are typed.
func given(flags *pflag.FlagSet, names ...string) (found []string) {
	for _, name := range names {
		f := flags.Lookup(name)
		if !f.Changed {
			continue
		}
		if f.Shorthand != "" {
			found = append(found, "-"+f.Shorthand)
		} else {
			found = append(found, "--"+name)
		}
	}
	return found
}

// exclusive refuses two of the named flags together, since one would be ignored.
func exclusive(flags *pflag.FlagSet, names ...string) error {
	if found := given(flags, names...); len(found) > 1 {
		return usagef("%s and %s cannot be used together", found[0], found[1])
	}
	return nil
}
