package rules

import (
	"slices"
	"strings"

	"example.com/mq/internal/access/artemis"
	"example.com/mq/internal/lint/model"
)

// This file has the rules about the configuration of ActiveMQ Artemis.

var artemisRole = &Rule{
	ID:       "artemis-role",
	Severity: model.Warning,
	Doc:      "A role that Artemis would apply to other topics",
	Help: "Artemis reads a role's topic as an address and a regular expression, in which some characters mean " +
		"something else. Use a topic without them.",
	run: checkArtemisRoles,
}

func checkArtemisRoles(c *checker) {
	for _, u := range c.artemisTopics {
		if operator := artemis.Operator(u.filter); operator != "" {
			const message = "Artemis compiles a setting as a regular expression, where the %s of %.120q has a meaning"
			c.report(u.Finding(strings.Index(u.Text, operator), message, operator, u.Text).
				WithFix("rename it, or write the settings with mq convert --to artemis-security, which escapes it"))
		}
	}
	for _, remark := range artemis.Review(c.document.Artemis.Roles) {
		subject := &model.Subject{Value: remark.Topic}
		c.report(subject.Finding(0, "%s", remark.Problem).WithFix("%s", remark.Fix))
	}
}

var artemisAddress = &Rule{
	ID:       "artemis-address",
	Severity: model.Warning,
	Doc:      "Artemis address settings that break MQTT",
	Help: "MQTT on Artemis needs multicast addresses, and queues and addresses that are made on demand. Set those " +
		"defaults.",
	run: checkAddressDefaults,
}

func checkAddressDefaults(c *checker) {
	for _, s := range c.document.Artemis.AddressDefaults {
		switch s.Key {
		case "default_address_routing_type":
			if !strings.EqualFold(strings.TrimSpace(s.Text), "MULTICAST") {
				c.report(s.Finding(0, "MQTT gives each subscriber its own copy, which takes MULTICAST addresses, not %.40q", s.Text).
					WithFix("set it to MULTICAST"))
			}
		case "auto_create_queues", "auto_create_addresses":
			if slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(s.Text)) {
				c.report(s.Finding(0, "with %s off, MQTT clients cannot use a topic that was not set up by hand", s.Key).
					WithFix("set it to true"))
			}
		}
	}
}
