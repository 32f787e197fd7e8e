package shell

import (
	"slices"
	"strings"
)

// This file knows which argument is code, for each program that runs a string.

// A shellCode is what a program hands to a shell.
type shellCode struct {
	text      *field  // nil if the shell reads it from standard input
	args      []field // $1 and on
	elsewhere bool    // the shell has nothing of this one's environment
	later     bool    // it is this shell, at some later time
}

// mostOptions bounds how many words after a program are searched for its code.
const mostOptions = 64

// healthCommand is the option of docker run that takes a string of commands.
const healthCommand = "--health-cmd"

func runsString(program string) bool {
	return IsShell(program) || slices.Contains([]string{"ssh", "su", "runuser", "flock", "watch", "trap", "tmux", healthCommand}, program)
}

// stringOf returns the code that the program at an index runs, and reports whether it runs any.
func stringOf(args []field, at int) (shellCode, bool) {
	program, rest := programOf(args[at].text), args[at+1:]
	if code, found := strings.CutPrefix(args[at].text, healthCommand+"="); found {
		return shellCode{text: new(args[at].suffix(code)), elsewhere: true}, true
	}
	switch program {
	case "tmux":
		i := slices.IndexFunc(rest[:min(len(rest), mostOptions)], func(f field) bool { return strings.Contains(f.text, " ") && MayCallMQTT(f.text) })
		if i < 0 {
			return shellCode{}, false
		}
		return shellCode{text: &rest[i], elsewhere: true}, true
	case "trap", healthCommand:
		if len(rest) == 0 {
			return shellCode{}, false
		}
		return shellCode{text: &rest[0], later: program == "trap", elsewhere: program != "trap"}, true
	case "ssh":
		const withValue = "BbcDEeFIiJLlmOoPpQRSWw"
		rest = afterOptions(rest, withValue)
		if len(rest) == 0 {
			return shellCode{}, false
		}
		rest = afterOptions(rest[1:], withValue)
		if len(rest) == 0 || readsStandardInput(rest) {
			return shellCode{elsewhere: true}, true
		}
		return shellCode{text: new(joinFields(rest, " ")), elsewhere: true}, true
	case "watch":
		words := afterOptions(rest, "nq")
		isDirect := slices.ContainsFunc(rest[:len(rest)-len(words)], func(f field) bool { return f.text == "-x" || f.text == "--exec" })
		if len(words) == 0 || isDirect {
			return shellCode{}, false
		}
		return shellCode{text: new(joinFields(words, " "))}, true
	case "su", "runuser", "flock":
		return stringAfterOption(program, rest)
	}
	if at > 0 && args[at-1].text == "--entrypoint" {
		// The image and more of docker's options come before the shell's own.
		if i := slices.IndexFunc(rest[:min(len(rest), mostOptions)], func(f field) bool { return f.text == "-c" }); i >= 0 {
			rest = rest[i:]
		}
	}
	return stringOfShell(rest)
}

// stringAfterOption is stringOf for a program that takes either -c CODE or a command with options of its own.
func stringAfterOption(program string, args []field) (shellCode, bool) {
	for i := range min(len(args)-1, mostOptions) {
		text := args[i].text
		if text == "--command" || hasShortOption(text, 'c') {
			return shellCode{text: &args[i+1], elsewhere: program != "flock"}, true
		}
		if program != "su" && mayRunClient(text) && (i == 0 || args[i-1].text != "-s") {
			break
		}
	}
	return shellCode{elsewhere: true}, program == "su"
}

// stringOfShell is stringOf for the arguments of sh or bash.
func stringOfShell(args []field) (shellCode, bool) {
	words := afterOptions(args, "oO")
	options := args[:len(args)-len(words)]
	has := func(letter rune) bool {
		return slices.ContainsFunc(options, func(f field) bool { return hasShortOption(f.text, letter) })
	}
	if has('c') && len(words) > 0 {
		return shellCode{text: &words[0], args: words[min(2, len(words)):]}, true
	}
	return shellCode{args: words}, len(words) == 0 || has('s')
}

// readsStandardInput reports whether a remote command is a shell with no script, as in ssh host sudo bash -s.
func readsStandardInput(words []field) bool {
	words = splitWords(words[:min(len(words), mostOptions)])
	if len(words) > 1 && words[0].text == "sudo" {
		words = words[1:]
	}
	if len(words) == 0 || !IsShell(programOf(words[0].text)) {
		return false
	}
	code, found := stringOfShell(words[1:])
	return found && code.text == nil
}

func hasShortOption(word string, letter rune) bool {
	return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.ContainsRune(word, letter)
}

// afterOptions drops the options that some words start with. Those with a letter of withValue take a value.
func afterOptions(words []field, withValue string) []field {
	for range mostOptions {
		if len(words) == 0 || !strings.HasPrefix(words[0].text, "-") {
			break
		}
		option := words[0].text
		words = words[1:]
		takesNext := !strings.HasPrefix(option, "--") && strings.IndexAny(option, withValue) == len(option)-1 || option == "--interval"
		if takesNext && len(words) > 0 {
			words = words[1:]
		}
	}
	return words
}
