package shell

import (
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/mq/internal/lint/model"
)

// This file is about a program in an unknown variable, which only its name and its flags show to be a client.

// A clientName is what the name of a variable says of the program in it.
type clientName struct {
	isMQTT  bool
	command string // pub, sub, or "" if it does not say
}

// clientNameOf reads a name such as MOSQ_PUB, mqttCmd or SUB. It refuses one that ends
// in any other word, as MQTT_PUB_OPTS and MQTT_HOST hold no program.
func clientNameOf(variable string) (name clientName, found bool) {
	rest := strings.ReplaceAll(strings.ToLower(variable), "_", "")
	for _, suffix := range []string{"path", "bin", "exe", "cmd", "command", "client", "cli"} {
		rest = strings.TrimSuffix(rest, suffix)
	}
	for _, role := range []string{"pub", "publish", "publisher", "sub", "subscribe", "subscriber"} {
		if before, hasRole := strings.CutSuffix(rest, role); hasRole {
			rest, name.command = before, role[:len("pub")]
			break
		}
	}
	name.isMQTT = slices.ContainsFunc([]string{"mqtt", "mqttx", "mosq", "mosquitto"}, func(word string) bool { return strings.HasSuffix(rest, word) })
	return name, name.isMQTT || name.command != "" && (rest == "" || rest == "m" || rest == "mq")
}

func isTopicFlag(word string) bool { return word == "-t" || word == "--topic" || word == "-L" }

// readVariableCall reads a command whose program is such a variable, or skips it if too little is plain.
func (s *script) readVariableCall(cmd command) {
	at := slices.IndexFunc(cmd.args, func(f field) bool {
		_, found := clientNameOf(nameOfUnknown(f.text))
		return found
	})
	if at < 0 || at > 0 && (!isWrapper(cmd.args[0].text) || takesVariableAsValue(cmd.args[at-1].text)) {
		return
	}
	variable, args := nameOfUnknown(cmd.args[at].text), cmd.args[at+1:]
	if !slices.ContainsFunc(args, func(f field) bool { return isTopicFlag(f.text) }) {
		return
	}
	name, _ := clientNameOf(variable)
	c := s.variableCall(name, args)
	if c == nil {
		s.results.skip(s.source, s.source.placeOf(cmd.call).Errorf("$%.60s seems to hold an MQTT client, but its value is not known", variable))
		return
	}
	// The variable may hold flags too.
	c.uncertain, c.runBy = true, unknownProgram
	s.addClient(cmd, c)
}

// takesVariableAsValue reports whether what follows a word is no program, though a -t may come after it.
func takesVariableAsValue(word string) bool {
	return slices.Contains([]string{"build", "run", "--name", "-e", "-f", "-h"}, word)
}

// variableCall sorts the arguments of a variable's program. It returns nil unless both MQTT and the role are plain.
func (s *script) variableCall(name clientName, args []field) *call {
	has := func(flags ...string) bool {
		return slices.ContainsFunc(args, func(f field) bool { return slices.Contains(flags, f.text) })
	}
	hasMessage := has("-m", "--message")
	switch {
	case !name.isMQTT && !hasMessage && !has("-h", "--host"):
		return nil
	case isPubOrSub(args[0].text):
		return otherCall("mqtt", args)
	case hasMessage && name.command != "sub":
		return s.mosquittoCall("pub", args)
	case !hasMessage && name.command != "":
		return s.mosquittoCall(name.command, args)
	}
	return nil
}

// CallsVariable is a quick test for such a variable with arguments, and a topic's flag soon after.
func CallsVariable(text string) bool {
	const longestName, longestCall = 64, 512
	for {
		at := strings.IndexAny(text, "$"+string(model.Unknown))
		if at < 0 {
			return false
		}
		_, size := utf8.DecodeRuneInString(text[at:])
		text = text[at+size:]
		reference := strings.TrimLeftFunc(text[:min(len(text), longestName)], func(r rune) bool { return r == '{' || r == '(' || r >= utf8.RuneSelf })
		variable := reference[:len(reference)-len(strings.TrimLeftFunc(reference, isNameRune))]
		if _, found := clientNameOf(variable); !found {
			continue
		}
		_, after, _ := strings.Cut(text[:min(len(text), longestCall)], variable)
		after = strings.ReplaceAll(after, string(model.Unknown), "$")
		words := strings.FieldsFunc(after, func(r rune) bool { return r >= utf8.RuneSelf || strings.ContainsRune(" \t\n\\\"',})", r) })
		if slices.ContainsFunc(words, isTopicFlag) && (strings.ContainsAny(words[0][:1], "-$") || isPubOrSub(words[0])) {
			return true
		}
	}
}

func isNameRune(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}
