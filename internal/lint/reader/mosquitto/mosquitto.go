// Package mosquitto reads the bridges of a mosquitto.conf, and finds the files that it names.
package mosquitto

import (
	"errors"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/linefile"
	"example.com/mq/internal/mqtt/mosquittoconf"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/pkg/match"
)

const typeName = "mosquitto"

// Reader reads mosquitto's configuration files. It looks into even a mosquitto.conf
// first, since nginx and supervisord name their files after the program that they serve.
var Reader = &reader.Reader{
	Name:         typeName,
	Doc:          "mosquitto.conf",
	MatchContent: matchContent,
	Read:         read,
}

// Bridges is [Reader] for a configuration that has no folder of its own, so that the files that it names cannot be found.
var Bridges = &reader.Reader{
	Name:         typeName,
	Doc:          "mosquitto.conf",
	MatchContent: matchContent,
	Read:         readBridges,
}

func matchContent(c *reader.Candidate) bool {
	isNamed := strings.HasPrefix(string(c.Name), "mosquitto.conf")
	text, found := linefile.Sample(c, func(word string) bool { return isNamed || mosquittoconf.IsSetting(word) })
	if !found {
		return false
	}
	fits, isCertain := judge(text)
	return fits && (isNamed || isCertain)
}

// judge reports whether most lines could be mosquitto's, and whether some could be no other program's.
func judge(text string) (fits, isCertain bool) {
	var known, foreign int
	inBridge := false
	for words := range linefile.Settings(text) {
		last := words[len(words)-1]
		if !mosquittoconf.IsSetting(words[0]) || len(words) > 1 && words[1] == "=" || last == "{" || strings.HasSuffix(last, ";") {
			foreign++
			continue
		}
		known++
		switch words[0] {
		case "connection":
			inBridge = true
		case "topic":
			isCertain = isCertain || inBridge
		case "acl_file", "plugin_opt_acl_file", "allow_anonymous", "listener", "log_dest", "notification_topic", "persistence_location":
			isCertain = true
		}
	}
	return known >= 2*foreign, isCertain
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	return readWith(file, func(d *model.Document, path mosquittoconf.Path) { include(d, options.Tree, path) })
}

func readBridges(file *textfile.File, _ reader.Options) ([]*model.Document, error) {
	return readWith(file, func(*model.Document, mosquittoconf.Path) {})
}

// readWith reads a configuration, and calls follow with each path in it.
func readWith(file *textfile.File, follow func(*model.Document, mosquittoconf.Path)) ([]*model.Document, error) {
	template := linefile.Mask(file)
	config := mosquittoconf.Parse(template.Masked)
	d := &model.Document{}
	for _, bridge := range config.Bridges {
		addBridge(d, template, bridge)
	}
	for _, path := range config.Paths() {
		path.Value = template.Unmask(path.Value)
		follow(d, path)
	}
	for _, line := range template.Generated {
		d.Skipped = linefile.AddFault(d.Skipped, linefile.Unreadable(line))
	}
	var faults []error
	for _, fault := range config.Faults {
		if linefile.HasTag(fault.Place.Source()) {
			d.Skipped = linefile.AddFault(d.Skipped, linefile.Unreadable(fault.Place))
		} else {
			faults = linefile.AddFault(faults, fault.Err())
		}
	}
	return []*model.Document{d}, errors.Join(faults...)
}

func addBridge(d *model.Document, template *linefile.Template, bridge *mosquittoconf.Bridge) {
	for _, topic := range bridge.Topics {
		topic.Pattern = template.Unmask(topic.Pattern)
		topic.LocalPrefix = template.Unmask(topic.LocalPrefix)
		topic.RemotePrefix = template.Unmask(topic.RemotePrefix)
		addTopic(d, topic)
	}
	for _, s := range bridge.Settings {
		if s.Name.Text == "notification_topic" && s.Value.Text != "" {
			use := model.NewUse(model.Publish, template.Unmask(s.Value))
			use.Retain = true
			d.AddCall(use)
		}
	}
}

// addTopic adds what a line does on this broker, and on the remote one where the names differ there.
// Each use is a client of its own, since filters on two brokers cannot overlap.
func addTopic(d *model.Document, topic mosquittoconf.Topic) {
	add := func(role model.Role, filter string) {
		use := model.NewUse(role, textfile.Value{Text: filter, Place: topic.Pattern.Place})
		use.QoS, use.Forwarded = topic.QoS, true
		d.AddCall(use)
	}
	local, remote := topic.Local(), topic.Remote()
	if topic.Direction&mosquittoconf.Out != 0 {
		add(model.Subscribe, local)
		if remote != local {
			add(model.Publish, withoutGroup(remote))
		}
	}
	if topic.Direction&mosquittoconf.In != 0 {
		delivered := withoutGroup(local)
		add(model.Publish, delivered)
		if remote != delivered {
			add(model.Subscribe, remote)
		}
	}
}

// withoutGroup drops $share/NAME/, which is in the topic of no message.
func withoutGroup(filter string) string {
	if f, err := match.Parse(filter); err == nil {
		return f.Pattern()
	}
	return filter
}
