// Package expr runs the jq expressions of --where, --select and --generate, within limits
// of time and memory. Its values are gojq's: nil, bool, int, float64, *big.Int, json.Number,
// string, []any and map[string]any.
package expr

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

// An Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	options Options
	code    *gojq.Code
	fields  fields
	// variables are those that the text mentions. Each that gojq is given slows every run.
	variables  []string
	idleGuards sync.Pool
}

// Options say where an expression comes from, and what it may use.
type Options struct {
	// Flag starts each error, as in "--where".
	Flag string
	// Variables have names such as "$topic".
	Variables []string
	// OnStuck is called, from another goroutine, if an expression that has passed a limit cannot be
	// stopped, because it is inside one call of a built-in function. It must end the process.
	OnStuck func(error)
}

// Compile checks an expression. Beside jq's own functions it has random, a number from 0 up to 1.
func Compile(text string, options Options) (*Expr, error) {
	if strings.TrimSpace(text) == "" { // jq would take it for ".", which lets nearly everything pass
		return nil, fmt.Errorf("%s is empty; in a script, look for an unset variable", options.Flag)
	}
	query, err := gojq.Parse(text)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		before := text[:max(syntax.Offset-len(syntax.Token), 0)]
		return nil, fmt.Errorf("%s %.200q is not a jq expression: %w at character %d", options.Flag, text, err, utf8.RuneCountInString(before)+1)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", options.Flag, err)
	}
	variables := slices.DeleteFunc(slices.Clone(options.Variables), func(name string) bool { return !strings.Contains(text, name) })
	code, err := gojq.Compile(query,
		gojq.WithVariables(variables),
		gojq.WithEnvironLoader(os.Environ),
		gojq.WithFunction("random", 0, 0, func(any, []any) any { return rand.Float64() }))
	if err != nil {
		return nil, fmt.Errorf("%s %.200q: %w%s", options.Flag, text, err, adviceFor(err, options))
	}
	return &Expr{options: options, code: code, variables: variables, fields: fieldsOf(query)}, nil
}

// adviceFor goes by the text of an error, since gojq exports no type for these.
func adviceFor(err error, options Options) string {
	switch text := err.Error(); {
	case strings.HasPrefix(text, "variable not defined"):
		return "; there are " + strings.Join(options.Variables, ", ") + ", and $ENV.NAME for the shell's"
	case strings.HasPrefix(text, "function not defined") && strings.HasSuffix(text, "/0"):
		return `; a string needs double quotes, and a field a dot, as in '.state == "on"'`
	}
	return ""
}

// Mentions reports whether the expression may use a variable.
func (e *Expr) Mentions(variable string) bool { return slices.Contains(e.variables, variable) }

// An Input is what an expression runs on.
type Input struct {
	Value any
	// Size is that of the text which Value came from. The limits grow with it.
	Size int
	// Variable returns the value of one of [Options.Variables]. It is asked only for those that are mentioned.
	Variable func(name string) any
}

// IsTrue reports whether any result is other than false and null, as jq's select does.
func (e *Expr) IsTrue(input Input) (bool, error) {
	isTrue := false
	err := e.run(input, func(result any) (bool, error) {
		isTrue = result != nil && result != false
		return !isTrue, nil
	})
	return isTrue, err
}

// Texts returns each result as compact JSON, but a string without quotes.
func (e *Expr) Texts(input Input) ([][]byte, error) { return e.collect(input, textOf) }

// JSON returns each result as compact JSON.
func (e *Expr) JSON(input Input) ([][]byte, error) { return e.collect(input, jsonOf) }

// run passes each result to take, for as long as that asks for more.
func (e *Expr) run(input Input, take func(result any) (more bool, err error)) error {
	g := e.startGuard(input.Size)
	defer e.stopGuard(g)
	values := make([]any, len(e.variables))
	for i, name := range e.variables {
		values[i] = input.Variable(name)
	}
	results := e.code.RunWithContext(g.ctx, input.Value, values...)
	for more := true; more; {
		result, found := results.Next()
		if !found {
			return nil
		}
		err, failed := result.(error)
		if !failed {
			more, err = take(result)
		}
		if halt, ok := errors.AsType[*gojq.HaltError](err); ok && halt.ExitCode() == 0 && halt.Value() == nil {
			return nil
		}
		if excess := g.excess(); excess != nil {
			return fmt.Errorf("%s was stopped: %w", e.options.Flag, excess)
		}
		if err != nil {
			return fmt.Errorf("%s failed: %.500s", e.options.Flag, err.Error()) // error(.) can hold a whole payload
		}
	}
	return nil
}

func (e *Expr) reportStuck(excess error) {
	e.options.OnStuck(fmt.Errorf("%s cannot be stopped in any other way: %w", e.options.Flag, excess))
}
