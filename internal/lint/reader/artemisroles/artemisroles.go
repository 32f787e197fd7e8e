package lint

import (
	"slices"
	"strings"

	"example.com/mq/internal/access/artemis"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// parseKeyed returns the documents that have a key at the top. A file that does
// not parse, such as a template, is another kind unless a line starts with the key.
func parseKeyed(file *textfile.File, key string) (keyed []yamldoc.Node, err error) {
	documents, err := yamldoc.Parse(file)
	isJSON := strings.HasPrefix(strings.TrimSpace(file.Text), "{") && strings.Contains(file.Text, `"`+key+`"`)
	if err != nil && (isJSON || yamldoc.HasTopKey(file.Text, key)) {
		return nil, err
	}
	for _, document := range documents {
		if document.Get(key).Exists() {
			keyed = append(keyed, document)
		}
	}
	if len(keyed) == 0 {
		return nil, otherKind(file, "YAML or JSON with the key "+key)
	}
	return keyed, nil
}

func isJinja(text string) bool { return strings.Contains(text, "{{") }

func (c *checker) checkArtemis(file *textfile.File) error {
	documents, err := parseKeyed(file, "artemis_roles")
	var all []artemis.Role
	for _, document := range documents {
		c.checkAddressDefaults(document.Get("artemis_addresses", "defaults"))
		if isJinja(document.Get("artemis_roles").Text()) {
			continue
		}
		roles, err := artemis.Roles(document)
		if err != nil {
			return err
		}
		for _, role := range roles {
			if !isJinja(role.Topic.Text) {
				c.checkRole(&name{subject: subject{Value: role.Topic}})
			}
		}
		all = append(all, roles...)
	}
	for _, remark := range artemis.Review(all) {
		c.report(subject{Value: remark.Topic}.find(artemisRole, 0, "%s", remark.Problem).fix("%s", remark.Fix))
	}
	return err
}

func (c *checker) checkRole(n *name) {
	if !c.checkRule(n) {
		return
	}
	if operator := artemis.Operator(n.filter); operator != "" {
		c.report(n.find(artemisRole, strings.Index(n.Text, operator), "Artemis compiles a setting as a regular expression, where the %s of %.120q has a meaning", operator, n.Text).
			fix("rename it, or write the settings with mq convert --to artemis-security, which escapes it"))
	}
}

func (c *checker) checkAddressDefaults(defaults yamldoc.Node) {
	for key, value := range defaults.Pairs() {
		if !value.IsScalar() || isJinja(value.Text()) {
			continue
		}
		s := subject{Value: value.Value()}
		switch key.Text() {
		case "default_address_routing_type":
			if !strings.EqualFold(strings.TrimSpace(s.Text), "MULTICAST") {
				c.report(s.find(artemisAddress, 0, "MQTT gives each subscriber its own copy, which takes MULTICAST addresses, not %.40q", s.Text).fix("set it to MULTICAST"))
			}
		case "auto_create_queues", "auto_create_addresses":
			if slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(s.Text)) {
				c.report(s.find(artemisAddress, 0, "with %s off, MQTT clients cannot use a topic that was not set up by hand", key.Text()).fix("set it to true"))
			}
		}
	}
}
