package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// This file finds the client in a command, which other programs may run in their turn.

// wrappers run a command that is among their arguments.
var wrappers = []string{
	"busybox", "chronic", "chroot", "chrt", "command", "doas", "docker", "docker-compose", "env", "exec", "find", "flock",
	"gosu", "gtimeout", "ionice", "ip", "kubectl", "nice", "nohup", "npx", "nsenter", "podman", "procd_set_param", "runuser",
	"s6-setuidgid", "screen", "setsid", "sshpass", "start-stop-daemon", "stdbuf", "strace", "su-exec", "sudo", "systemd-run",
	"taskset", "time", "timeout", "unbuffer", "valgrind", "watch", "xargs",
}

// bystanders have a client's name and a -t among their arguments without running it.
var bystanders = []string{"cp", "install", "ln", "mv", "grep", "pgrep", "pkill", "killall", "man", "rem"}

// programOf returns the name of the program that a word runs.
func programOf(word string) string {
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(word), ".exe"), ".bin")
}

// isWrapper reports whether a word runs the ones after it. A variable such as $SUDO is taken to, unless it prints.
func isWrapper(word string) bool {
	if isOneUnknown(word) {
		return !isBystander(word)
	}
	return slices.Contains(wrappers, programOf(word))
}

// isBystander reports whether a program or a variable is known by its name not to run its arguments.
func isBystander(word string) bool {
	name := strings.ToLower(cmp.Or(nameOfUnknown(word), programOf(word)))
	return slices.Contains(bystanders, name) || strings.Contains(name, "echo") || strings.Contains(name, "print") || strings.Contains(name, "log")
}

// mosquittoCommand returns pub, sub or rr if a word is that client of mosquitto's, or else "".
// A variable whose value is not known counts by its name, as $MOSQUITTO_PUB_BIN does.
func mosquittoCommand(word string) string {
	name := programOf(word)
	if variable := nameOfUnknown(word); variable != "" {
		name = strings.ToLower(variable)
		for _, suffix := range []string{"_bin", "_cmd", "_command", "_exe", "_path"} {
			name = strings.TrimSuffix(name, suffix)
		}
	}
	if command, found := strings.CutPrefix(name, "mosquitto_"); found && (command == "sub" || command == "pub" || command == "rr") {
		return command
	}
	return ""
}

// readCommand adds a client for the MQTT command in a simple command, and for each further one
// that mq work or mq serve would run. It reports whether there is one, or a string that is run.
func (s *script) readCommand(c command) (found bool) {
	c.args = withoutReplacement(c.args)
	for len(c.args) > 0 {
		at, client := s.findProgram(c.args)
		if at < 0 {
			break
		}
		if client == nil {
			s.runString(c, at)
			return true
		}
		found = true
		s.addClient(c, client)
		if onReady := client.last("on-ready"); onReady != nil {
			s.runInShell(c, shellCode{text: onReady})
		}
		c.args = client.child
	}
	return found
}

// findProgram returns the index of the client that some words run, directly or through a wrapper, and its
// call. For a program that runs a string of commands the call is nil. If there is neither, the index is -1.
func (s *script) findProgram(args []field) (int, *call) {
	searched := 0 // the words before this one have been searched for a command of mq's
	image := s.image
	for i, arg := range args {
		program, rest := programOf(arg.text), args[i+1:]
		named := ImageNamed(arg.text)
		image = cmp.Or(named, image)
		var c *call
		switch command := mosquittoCommand(arg.text); {
		case i > 0 && args[i-1].text == "--name":
		case command != "":
			c = s.mosquittoCall(command, rest)
		case program == "mq" && i >= searched:
			// After a wrapper, "mq" may be the name of a container, and the program may still follow.
			at := indexOfCommand(rest)
			searched = i + 1 + at
			c = s.mqCall(rest, at)
		case program == "mqtt" || program == "mqttx":
			c = otherCall(program, rest)
		case program == "aws":
			c = awsCall(rest)
		case program == "tedge":
			c = tedgeCall(rest)
		case named == mosquittoImage:
			c = s.entrypointCall(args, i)
		case image != "" && isPubOrSub(program):
			c = s.imageCall(image, args, i)
		case runsString(program) || strings.HasPrefix(arg.text, healthCommand+"="):
			if _, found := stringOf(args, i); found {
				return i, nil
			}
		}
		if c != nil {
			if i > 0 && isOneUnknown(args[0].text) {
				c.runBy = unknownProgram
			}
			return i, c
		}
		if i == 0 && !isWrapper(arg.text) {
			return s.findBehindAnyProgram(args)
		}
	}
	return -1, nil
}

// findBehindAnyProgram is findProgram for a program that is not known to run
// its arguments. Only one of mosquitto's clients with a topic counts there.
func (s *script) findBehindAnyProgram(args []field) (int, *call) {
	at := slices.IndexFunc(args, func(f field) bool { return mosquittoCommand(f.text) != "" })
	if at < 0 || isBystander(args[0].text) {
		return -1, nil
	}
	c := s.mosquittoCall(mosquittoCommand(args[at].text), args[at+1:])
	if !c.has("topic") && !c.has("url") {
		return -1, nil
	}
	c.runBy = anyProgram
	return at, c
}

// withoutReplacement puts an unknown in place of the {} that xargs or find fills in.
func withoutReplacement(args []field) []field {
	if !slices.ContainsFunc(args, func(f field) bool { return f.text == "xargs" || f.text == "-exec" || f.text == "parallel" }) {
		return args
	}
	args = slices.Clone(args)
	for i, arg := range args {
		if strings.Contains(arg.text, "{}") {
			args[i] = arg.withText(strings.ReplaceAll(arg.text, "{}", unknown))
		}
	}
	return args
}
