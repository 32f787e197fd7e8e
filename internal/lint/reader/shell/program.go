package shell

import (
	"path"
	"slices"
	"strings"
)

// This file finds the client in a command, which other programs may run in their turn.

// wrappers run a command that is among their arguments.
var wrappers = []string{
	"busybox", "chronic", "chroot", "chrt", "command", "doas", "docker", "docker-compose", "env", "exec", "flock",
	"gosu", "gtimeout", "ionice", "kubectl", "nice", "nohup", "npx", "nsenter", "podman", "runuser", "s6-setuidgid",
	"setsid", "sshpass", "stdbuf", "su-exec", "sudo", "systemd-run", "taskset", "time", "timeout", "unbuffer",
	"valgrind", "watch", "xargs",
}

// programOf returns the name of the program that a word runs.
func programOf(word string) string {
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(word), ".exe"), ".bin")
}

// isWrapper reports whether a word runs the ones after it. A variable such as $SUDO is taken to, unless it prints.
func isWrapper(word string) bool {
	if isOneUnknown(word) {
		name := strings.ToLower(nameOfUnknown(word))
		return !strings.Contains(name, "echo") && !strings.Contains(name, "print") && !strings.Contains(name, "log")
	}
	return slices.Contains(wrappers, programOf(word))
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
	for i, arg := range args {
		program, rest := programOf(arg.text), args[i+1:]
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
		case runsString(program):
			if _, found := stringOf(args, i); found {
				return i, nil
			}
		}
		if c != nil {
			return i, c
		}
		if i == 0 && !isWrapper(arg.text) {
			break
		}
	}
	return -1, nil
}
