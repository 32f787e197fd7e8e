package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/source/lex"
	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/lint/reader/source/project"
	"example.com/mq/internal/text/textfile"
)

// This file finds what may hold a topic and was not read, so that it does not pass in silence.

// faultAt returns a reason for skipping a part of a file.
func faultAt(f *outline.File, token int, format string, arguments ...any) error {
	return &lex.Error{Offset: int(f.Tokens[token].Offset), Reason: fmt.Sprintf(format, arguments...)}
}

// skipping returns the document of a file that is skipped, in whole or in part.
func skipping(file *textfile.File, err error) *model.Document {
	if fault, ok := errors.AsType[*lex.Error](err); ok {
		err = file.PlaceOf(fault.Offset).Errorf("%w", err)
	}
	return &model.Document{Skipped: []error{err}}
}

// unreadAWS returns why a source that has the rules or the policies of AWS IoT is skipped, or nil.
func unreadAWS(source *project.Source) error {
	if source.IsForeign() {
		return nil
	}
	hasRule := hasAny(source.Text, "TopicRule", "IotSql", "_topic_rule")
	hasPolicy := hasAny(source.Text, ":topic/", ":topicfilter/") && strings.Contains(source.Text, "iot:")
	if !hasRule && !hasPolicy {
		return nil
	}
	f, err := source.Outline()
	if err != nil {
		return err
	}
	for i, t := range f.Tokens {
		isQuery := hasRule && t.Kind == lex.String && strings.HasPrefix(strings.ToUpper(strings.TrimSpace(t.Value())), "SELECT ")
		if (isQuery || hasPolicy && hasAny(t.Text, ":topic/", ":topicfilter/")) && !isForPeople(f, i) {
			return faultAt(f, i, "a rule or a policy of AWS IoT is not read from code")
		}
	}
	return nil
}

// suspects returns the calls that may publish or subscribe, in a file that imports a client and no other messaging system.
func (e evidence) suspects(f *outline.File) (calls []*outline.Call) {
	if e.hasOther || !slices.ContainsFunc(f.Imports, func(i outline.Import) bool { return e.isClientModule(i.Module, f.Language) }) {
		return nil
	}
	for _, c := range f.Calls {
		if soundsLikeSite(c) && !takesFunction(c) && !isVariant(c) && !e.project.InTest(f, c.At) {
			calls = append(calls, c)
		}
	}
	return slices.DeleteFunc(calls, func(c *outline.Call) bool {
		return e.receiverSign(c) == ofOther || e.project.Callee(c) != nil || isNeverSent(c)
	})
}

// isClientModule reports whether an import is that of a client library. A project's own packages often have MQTT in their names too.
func (e evidence) isClientModule(module string, language *outline.Language) bool {
	lower := strings.ToLower(module)
	if hasAny(lower, "paho", "hivemq.client", "mqttnet", "m2mqtt", "rumqtt", "pubsubclient", "integration.mqtt", "svc::mqtt") {
		return true
	}
	isOwn := strings.HasPrefix(module, ".") || slices.ContainsFunc(strings.FieldsFunc(module, func(r rune) bool { return r == '.' || r == '/' }), e.project.HasFile)
	return (language.HasModules || language == outline.C) && hasMQTTWord(lower) && !isOwn
}

// soundsLikeSite reports whether publish or subscribe is the verb of a call's name.
func soundsLikeSite(c *outline.Call) bool {
	words := splitWords(c.Name)
	verb := slices.IndexFunc(words, func(word string) bool { return word == "publish" || word == "subscribe" })
	if verb < 0 || c.Text(c.At-1) == "new" {
		return false
	}
	isPlain := func(word string) bool {
		return word == "try" || word == "async" || word == "client" || isMQTTName(word)
	}
	isOther := func(word string) bool {
		return word == "callback" || word == "on" || word == "handler" || word == "state"
	}
	return !slices.ContainsFunc(words[:verb], func(word string) bool { return !isPlain(word) }) && !slices.ContainsFunc(words, isOther)
}

// takesFunction reports whether the first argument of a call is a function or a set of them, as for an observable.
func takesFunction(c *outline.Call) bool {
	first := outline.Pick(c.Arguments(), 0)
	if first.IsEmpty() {
		return false
	}
	return first.Find("=>", "->", "lambda", "function") >= 0 || first.First() == "{" && c.Text(first.From+1) == "next"
}

// unreadCall returns why the first suspect of which nothing was listed is skipped, or nil.
// A name that no client is known to have counts only in a file with no use at all.
func (found *findings) unreadCall(followed map[*outline.Call]bool, hasUses bool) error {
	for _, c := range found.suspects {
		s, isKnown := methodSignature(c)
		isKnown = isKnown && s.proof == byContext && len(c.Arguments()) > 0
		if !followed[c] && !found.explained[c] && (isKnown || !hasUses && len(found.senders) == 0) {
			return faultAt(c.File, c.At, "no topic was found in a call of %s, which may be MQTT's", c.Name)
		}
	}
	return nil
}
