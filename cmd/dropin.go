package cmd

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/payload/property"
	"example.com/mq/internal/text/lines"
	"example.com/mq/pkg/client"
)

// This file gives the command line mosquitto's habits: its programs' names, its
// files of options, and -D with its several words.

const (
	propertyFlag = "property"
	optionsFlag  = "options-file"
	// placeKey is the annotation of a flag whose value comes from a file of options.
	placeKey = "place"
	// wordSeparator joins the words of one -D. No argument can hold it.
	wordSeparator = "\x00"
)

// linkNames holds the default protocol version of each program that mq can stand in for.
var linkNames = map[string]client.Version{"mosquitto_sub": client.V311, "mosquitto_pub": client.V311, "mosquitto_rr": client.V5}

// linkName returns the mosquitto client that mq was called as, or "".
func linkName(path string) string {
	if name := strings.TrimSuffix(filepath.Base(path), ".exe"); linkNames[name] != 0 {
		return name
	}
	return ""
}

// prepareArgs reads the command's file of options, and returns args as cobra can parse them.
func prepareArgs(command *cobra.Command, args []string, calledAs string) ([]string, error) {
	args, typed := foldArgs(command.Flags(), args)
	switch paths := typed[optionsFlag]; {
	case len(paths) > 1:
		return nil, usagef("-o can be given only once")
	case len(paths) == 1:
		return args, readOptions(command, paths[0], typed)
	case calledAs == "":
		return args, nil
	}
	// Under the name of a mosquitto client, read its default file if there is one.
	err := readOptions(command, defaultOptionsFile(calledAs), typed)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return args, nil
	}
	return args, err
}

// flagOrigin names a flag that was given, with its place if that is in a file of options.
func flagOrigin(flags *pflag.FlagSet, name string) string {
	if place := flags.Lookup(name).Annotations[placeKey]; place != nil {
		return fmt.Sprintf("%s (%s)", given(flags, name)[0], place[0])
	}
	return given(flags, name)[0]
}

// overruledBy returns the flags of a file that give way to other flags on the command line.
func overruledBy(flags *pflag.FlagSet, typed map[string][]string) (names []string) {
	overrules := map[string][]string{
		"brokers":          {"context", "url", "host", "port", "unix"},
		"url":              {"context", "brokers", "host", "port", "unix"},
		"unix":             {"context", "brokers", "host", "port"},
		"host":             {"context", "brokers", "unix"},
		"port":             {"context", "brokers"},
		"context":          brokerFlags,
		"pw":               {"password-command"},
		"password-command": {"pw"},
		"no-tls":           tlsFlags,
	}
	for name, others := range overrules {
		if typed[name] != nil {
			names = append(names, others...)
		}
	}
	for _, url := range typed["url"] {
		_, credentials, _, _ := transport.ParseTopicURL(url) // readURLs reports a bad URL later.
		if credentials.Username != "" {
			names = append(names, "username")
		}
		if credentials.Password != nil {
			names = append(names, "pw", "password-command")
		}
		if !addsTopics(flags) {
			names = append(names, "topic")
		}
	}
	return names
}

func defaultOptionsFile(calledAs string) string {
	home, _ := os.UserHomeDir()
	switch folder := os.Getenv("XDG_CONFIG_HOME"); {
	case folder != "" && runtime.GOOS != "windows":
		return filepath.Join(folder, calledAs)
	case home == "":
		return ""
	case runtime.GOOS == "windows":
		return filepath.Join(home, calledAs+".conf")
	}
	return filepath.Join(home, ".config", calledAs)
}

// foldArgs joins the words of each -D into one argument, and lists the values of
// each flag. It has to know which flags take one, since that may itself be "-D".
func foldArgs(flags *pflag.FlagSet, args []string) (folded []string, typed map[string][]string) {
	typed = map[string][]string{}
	for len(args) > 0 && args[0] != "--" {
		name, attached := flagWithValue(flags, args[0])
		words := 1
		switch {
		case name == "" || attached != "":
			words = 0
		case name == propertyFlag && len(args) > 2:
			words = property.Words(args[2])
		}
		value := args[1:min(1+words, len(args))]
		folded = append(folded, args[0])
		if len(value) > 0 {
			attached = trimNumber(flags, name, strings.Join(value, wordSeparator))
			folded = append(folded, attached)
		}
		if long, isLong := strings.CutPrefix(args[0], "--"); isLong && name == "" {
			name = long
		}
		typed[name] = append(typed[name], attached)
		args = args[1+len(value):]
	}
	return append(folded, args...), typed
}

// trimNumber drops the spaces that C's atoi passes over, as in -C "$(wc -l <file)".
// Text keeps them.
func trimNumber(flags *pflag.FlagSet, name, text string) string {
	if flags.Lookup(name).Value.Type() == (value[int]{}).Type() {
		return strings.TrimSpace(text)
	}
	return text
}

// flagWithValue returns the flag in arg that takes a value, if there is one, and
// the value if that is in arg too.
func flagWithValue(flags *pflag.FlagSet, arg string) (name, attached string) {
	if long, isLong := strings.CutPrefix(arg, "--"); isLong {
		name, attached, joined := strings.Cut(long, "=")
		if f := flags.Lookup(name); f != nil && f.NoOptDefVal == "" && (!joined || attached != "") {
			return name, attached
		}
		return "", ""
	}
	for i := 1; i < len(arg) && arg[0] == '-'; i++ {
		if f := flags.ShorthandLookup(arg[i : i+1]); f != nil && f.NoOptDefVal == "" {
			return f.Name, strings.TrimPrefix(arg[i+1:], "=")
		}
	}
	return "", ""
}

// readOptions applies a file of "-flag value" lines, each split at its first space.
func readOptions(command *cobra.Command, path string, typed map[string][]string) error {
	overruled := overruledBy(command.Flags(), typed)
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read the options: %w", err)
	}
	defer file.Close()
	scanner := bufio.NewScanner(lines.Text(file))
	for number := 1; scanner.Scan(); number++ {
		line := strings.TrimLeft(scanner.Text(), " \t")
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		place := fmt.Sprintf("%s, line %d", path, number)
		if err := applyOption(command, line, overruled); err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
		flag, _, _ := strings.Cut(line, " ")
		if name, _ := flagWithValue(command.Flags(), flag); name != "" && typed[name] == nil {
			_ = command.Flags().SetAnnotation(name, placeKey, []string{place}) // It fails only for an unknown flag.
		}
	}
	if err := scanner.Err(); err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	return nil
}

// applyOption parses one line of a file of options, unless its flag is overruled.
func applyOption(command *cobra.Command, line string, overruled []string) error {
	flag, value, _ := strings.Cut(line, " ")
	args := []string{flag, value}
	switch name, _ := flagWithValue(command.Flags(), flag); {
	case slices.Contains(overruled, cmp.Or(name, strings.TrimPrefix(flag, "--"))):
		return nil
	case name == optionsFlag:
		return errors.New("a file of options cannot name another")
	case name == propertyFlag:
		// The second word names the property, which says how many words there are.
		// The last of them may hold spaces.
		words := strings.SplitN(value, " ", 3)
		count := property.Words(words[min(1, len(words)-1)])
		args[1] = strings.Join(strings.SplitN(value, " ", count), wordSeparator)
	case value == "", name == "" && strings.TrimSpace(value) == "":
		args = args[:1]
	case name != "":
		args[1] = trimNumber(command.Flags(), name, value)
	}
	if err := command.ParseFlags(args); err != nil {
		return explainFlagError(command.Flags(), err)
	}
	if command.Flags().NArg() > 0 { // The error does not quote the line, which may be a password.
		return errors.New("each line must be a flag, and then its value if it takes one")
	}
	return nil
}
