package awspolicy

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// topicActions are those whose resource is a topic or a filter.
var topicActions = []string{"iot:Publish", "iot:RetainPublish", "iot:Subscribe", "iot:Receive"}

// maxEmbedded is how deep a policy may be in a text that is in a text.
const maxEmbedded = 2

// A search adds the statements and the rules of a tree to a document.
type search struct {
	document *model.Document
	values   values
	embedded int
}

// visit searches a node that is the value of a key.
func (s *search) visit(key string, n *node) {
	if n == nil {
		return
	}
	s.addStatement(n)
	s.addEmbedded(n)
	if rule := ruleIn(key, n); rule != nil {
		s.addQuery(rule.find("sql"))
	}
	if strings.EqualFold(key, "republish") {
		s.addRepublish(n)
	}
	for _, e := range n.entries {
		s.visit(e.key, e.value)
	}
	for _, item := range slices.Concat(n.items, n.operands) {
		s.visit(key, item)
	}
}

// addEmbedded searches a text that is a policy in JSON.
func (s *search) addEmbedded(n *node) {
	isPolicy := strings.HasPrefix(strings.TrimSpace(n.text), "{") && strings.Contains(n.text, `"Statement"`)
	if !isPolicy || !strings.Contains(n.text, "iot:") || s.embedded == maxEmbedded {
		return
	}
	root, err := parseHCL(n.source())
	if err != nil {
		s.document.Skipped = append(s.document.Skipped, err)
		return
	}
	s.embedded++
	s.visit("", root)
	s.embedded--
}

func (s *search) addStatement(n *node) {
	actions := n.get("Action", "actions", "NotAction", "not_actions")
	if actions == nil {
		return
	}
	isIoT := slices.ContainsFunc(actions.texts(), func(a *node) bool { return strings.HasPrefix(strings.ToLower(a.text), "iot:") })
	isOnTopics := slices.ContainsFunc(actions.texts(), func(a *node) bool { return slices.ContainsFunc(topicActions, a.is) })
	role := model.Allow
	if n.get("Effect").is("Deny") {
		role = model.Deny
	}
	resources := n.find("Resource", "resources")
	for _, resource := range s.values.texts(resources.value) {
		u := useOfResource(resource, role, isIoT)
		if text := expand(resource.text); u == nil && isOnTopics && model.IsUnresolved(text) {
			u = model.NewUse(role, textfile.Value{Text: text, Place: resource.source().PlaceOf(0)})
		}
		if u != nil {
			u.Statement = int32(resources.line)
			s.document.Policy = append(s.document.Policy, u)
		}
	}
	for _, resource := range n.get("NotResource", "not_resources").texts() {
		if u := useOfResource(resource, role, isIoT); u != nil {
			s.document.Skipped = append(s.document.Skipped, u.Errorf("NotResource is not read, as it neither allows nor denies its topics"))
		}
	}
}

// useOfResource returns the use for an ARN, or nil if that is not of one of IoT's topics or filters.
func useOfResource(resource *node, role model.Role, isIoTAction bool) *model.Use {
	start, topic, isTopic := strings.Cut(resource.text, ":topic/")
	if before, filter, isFilter := strings.Cut(resource.text, ":topicfilter/"); isFilter && len(before) < len(start) {
		start, topic, isTopic = before, filter, false
	}
	// Other services, such as Kafka, have topics too.
	isIoT := strings.Contains(start, ":iot:") || isIoTAction && !strings.HasPrefix(start, "arn:")
	if start == resource.text || !isIoT {
		return nil
	}
	u := newUse(role, expandPattern(topic), resource, len(resource.text)-len(topic))
	u.WildcardsAreText = isTopic
	return u
}

// newUse returns a use whose topic starts at an offset in a text.
func newUse(role model.Role, topic string, in *node, offset int) *model.Use {
	if topic == "" {
		topic = model.NamedUnknown("topic")
	}
	return model.NewUse(role, textfile.Value{Text: topic, Place: in.source().PlaceOf(offset)})
}

// ruleIn returns the mapping that has a topic rule's query, if the node is a rule. Other services have a key sql too.
func ruleIn(key string, n *node) *node {
	switch {
	case n.get("Type").is("IoTRule"):
		return n.get("Properties")
	case strings.EqualFold(key, "TopicRulePayload"), key == "iot", key == "aws_iot_topic_rule", key == "topic_rule_payload",
		n.get("awsIotSqlVersion", "ruleDisabled") != nil && key != "Properties":
		return n
	}
	return nil
}

func (s *search) addQuery(sql entry) {
	for _, query := range s.values.texts(sql.value) {
		filter, offset, found := filterOf(query.text)
		if text := expand(query.text); !found && model.IsUnresolved(strings.TrimSpace(text)) {
			filter, found = strings.TrimSpace(query.text), true
		}
		if found {
			u := newUse(model.Subscribe, expand(filter), query, offset)
			u.Statement = int32(sql.line)
			s.document.AddCall(u)
		}
	}
}

func (s *search) addRepublish(action *node) {
	topic := action.find("topic")
	for _, written := range s.values.texts(topic.value) {
		text := expand(written.text)
		// A reserved topic is written with two dollar signs.
		if strings.HasPrefix(text, "$$") {
			text = text[1:]
		}
		u := newUse(model.Publish, text, written, 0)
		u.Statement = int32(topic.line)
		if qos := slices.IndexFunc([]string{"0", "1"}, action.get("qos").is); qos >= 0 {
			u.QoS = qos
		}
		s.document.AddCall(u)
	}
}
