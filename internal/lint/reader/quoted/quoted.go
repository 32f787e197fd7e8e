// Package quoted reads a configuration file that stands inside another file: in a code
// block of a page, in a ConfigMap, or among the configs of a Compose file.
package quoted

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/aclfile"
	"example.com/mq/internal/lint/reader/awspolicy"
	"example.com/mq/internal/lint/reader/esphome"
	"example.com/mq/internal/lint/reader/homeassistant"
	"example.com/mq/internal/lint/reader/mosquitto"
	"example.com/mq/internal/lint/reader/nodered"
	"example.com/mq/internal/lint/reader/openhab"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/lint/reader/telegraf"
	"example.com/mq/internal/process/lazy"
	"example.com/mq/internal/text/textfile"
)

// A kind is a format that is read as if it were a file of its own.
type kind struct {
	reader *reader.Reader
	// extension tells the reader which of its formats this is.
	extension string
	// marks are texts of which one must be there. A quoted file has no name to go by.
	marks []string
	// isCertain is set when a mark is proof, so that the reader is not asked.
	isCertain bool
}

// Of several kinds that fit, the first one wins.
var kinds = lazy.Value[[]kind]{Build: func() []kind {
	return []kind{
		{reader: nodered.Reader, extension: ".json", marks: []string{`"mqtt in"`, `"mqtt out"`}},
		{reader: telegraf.Reader, extension: ".conf", marks: []string{"[[inputs.mqtt_consumer]]", "[[outputs.mqtt]]"}},
		{reader: awspolicy.Reader, extension: ".tf", marks: []string{`resource "aws_iot_`}},
		{reader: awspolicy.Reader, extension: ".yaml", marks: []string{":topic/", ":topicfilter/", "IoT::TopicRule"}},
		{reader: openhab.Reader, extension: ".yaml", marks: []string{"stateTopic:", "commandTopic:"}},
		{reader: openhab.Reader, extension: ".things", marks: []string{`stateTopic="`, `commandTopic="`, `mqtt="<[`, `mqtt=">[`}, isCertain: true},
		{reader: openhab.Reader, extension: ".rules", marks: []string{".publishMQTT("}, isCertain: true},
		{reader: mosquitto.Bridges, extension: ".conf", marks: []string{"connection "}},
		{reader: aclfile.Reader, extension: ".txt", marks: []string{"topic read", "topic write", "topic deny", "pattern read", "pattern write"}},
	}
}}

// MayBeIn is a quick test that most texts with no configuration in them fail.
func MayBeIn(text string) bool {
	if !smarthome.ContainsAny(text, "opic", "mqtt", "MQTT", "pattern ") {
		return false
	}
	return hasTopicKey(text) || slices.ContainsFunc(kinds.Get(), func(k kind) bool { return smarthome.ContainsAny(text, k.marks...) })
}

func hasTopicKey(text string) bool { return smarthome.ContainsAny(text, "topic:", "topic_template:") }

// Read returns the document of a configuration that is installed as it stands, or none if the code is of no known kind.
func Read(code textfile.Excerpt, options reader.Options) []*model.Document {
	documents := ReadExample(code, options)
	for _, document := range documents {
		document.Example = false
	}
	return documents
}

// ReadExample is [Read] for a configuration that shows people what to write.
func ReadExample(code textfile.Excerpt, options reader.Options) []*model.Document {
	if !MayBeIn(code.Text) {
		return nil
	}
	if document := readHomeYAML(code, options); document != nil {
		return []*model.Document{document}
	}
	for _, k := range kinds.Get() {
		if k.fits(code.Text) {
			return []*model.Document{k.read(code, options)}
		}
	}
	return nil
}

func readHomeYAML(code textfile.Excerpt, options reader.Options) *model.Document {
	if !hasTopicKey(code.Text) {
		return nil
	}
	if document := esphome.ReadExample(code, options); document != nil {
		return document
	}
	return homeassistant.ReadExample(code, options)
}

func (k kind) fits(text string) bool {
	if !smarthome.ContainsAny(text, k.marks...) {
		return false
	}
	return k.isCertain || k.reader.MatchContent(reader.NewCandidate("quoted"+k.extension, func(int) string { return text }))
}

// read has the reader read a copy of the code, and moves each use to its place in the real file.
func (k kind) read(code textfile.Excerpt, options reader.Options) *model.Document {
	copied := &textfile.File{Path: code.File.Path + k.extension, Text: code.Text}
	parts, err := k.reader.Read(copied, options)
	document := &model.Document{Example: true}
	isWhole := err == nil
	for _, part := range parts {
		isWhole = isWhole && len(part.Skipped) == 0
		document.Clients = append(document.Clients, part.Clients...)
		document.Policy = append(document.Policy, part.Policy...)
		document.YAMLComments = append(document.YAMLComments, part.YAMLComments...)
		// It may be only a part of an ACL, so whose rules they are is not known, and they are not compared.
		for _, rule := range slices.Concat(part.ACLSections...) {
			document.ACLSections = append(document.ACLSections, []*model.ACLRule{rule})
		}
	}
	for _, u := range usesOf(document) {
		move(u, code)
		u.Text = smarthome.WithoutPlaceholders(u.Text)
	}
	if !isWhole {
		document.Skipped = []error{startOf(code).Errorf("a block that looks like %s could not be read in full", k.reader.Doc)}
	}
	return document
}

func startOf(code textfile.Excerpt) textfile.Place {
	return code.PlaceOf(len(code.Text) - len(strings.TrimLeft(code.Text, " \t\n")))
}

// move takes a use from a copy of some code to the file that holds the code.
func move(u *model.Use, code textfile.Excerpt) {
	if u.Statement > 0 {
		start := textfile.Place{File: u.File, Line: int(u.Statement)}
		u.Statement = int32(code.PlaceOf(start.Index()).Line)
	}
	u.Place = code.PlaceOf(u.Index())
}

func usesOf(document *model.Document) []*model.Use {
	uses := slices.Concat(document.Policy, document.YAMLComments)
	for _, client := range document.Clients {
		uses = append(uses, client.Uses...)
	}
	for _, section := range document.ACLSections {
		uses = append(uses, &section[0].Use)
	}
	return uses
}
