package embedded

import (
	"strings"

	"example.com/mq/internal/lint/reader/shell"
)

// This file has the quick tests for the names of clients and of variables.

// NamesClient reports whether a text may call an MQTT client, however its words are quoted.
// The name may also be built, as in mosquitto_$verb, or be that of a variable or of an image.
func NamesClient(text string) bool {
	return IndexClient(text) >= 0 || strings.Contains(text, "mosquitto_$") || strings.Contains(text, shell.AWSPublish) ||
		strings.Contains(text, "MOSQUITTO_PUB") || strings.Contains(text, "MOSQUITTO_SUB") ||
		shell.IndexImage(text) >= 0 || shell.CallsVariable(text)
}

// IndexClient returns the offset of the first word that is the name of an MQTT client, or -1.
func IndexClient(text string) int {
	for at := 0; ; at++ {
		next := strings.IndexByte(text[at:], 'm')
		if next < 0 {
			return -1
		}
		at += next
		if (at == 0 || !isNameByte(text[at-1])) && StartsWithClient(text[at:]) {
			// thin-edge's client starts a word earlier.
			return len(strings.TrimSuffix(text[:at], "tedge "))
		}
	}
}

// StartsWithClient reports whether text starts with the name of an MQTT client.
func StartsWithClient(text string) bool {
	name := NameAt(text)
	rest := text[len(name):]
	switch name {
	case "mq", "mqttx", "mosquitto_sub", "mosquitto_pub", "mosquitto_rr":
		return !strings.HasPrefix(rest, "-")
	case "mqtt":
		// The word is common, so it counts only before a command, which may be the next item of a list.
		arguments := strings.TrimLeft(rest, Blanks+`"',-`)
		return rest == "" || rest[0] != '-' && IsClientCommand(NameAt(arguments))
	}
	return false
}

// IsClientCommand reports whether a word is a command of mq, mqtt or mqttx that takes a topic.
func IsClientCommand(word string) bool {
	return word == "sub" || word == "pub" || word == "subscribe" || word == "publish" || word == "rr" || word == "work"
}

func isNameByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// NameAt returns the name of the variable that text starts with, or "".
func NameAt(text string) string {
	if text == "" || '0' <= text[0] && text[0] <= '9' {
		return ""
	}
	end := 0
	for end < len(text) && isNameByte(text[end]) {
		end++
	}
	return text[:end]
}

// IsName reports whether text is the name of a variable.
func IsName(text string) bool { return text != "" && NameAt(text) == text }
