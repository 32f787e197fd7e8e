package artemis

import (
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// permissions lists which types of role get each permission, in the order of the output.
var permissions = []struct {
	name                  string
	send, consume, browse bool
}{
	{name: "send", send: true},
	{name: "consume", consume: true},
	{name: "browse", browse: true},
	{name: "createAddress", send: true, consume: true},
	{name: "deleteAddress", consume: true},
	{name: "createDurableQueue", consume: true},
	{name: "deleteDurableQueue", consume: true},
	{name: "createNonDurableQueue", consume: true},
	{name: "deleteNonDurableQueue", consume: true},
}

type securitySettings struct {
	XMLName  xml.Name          `xml:"security-settings"`
	Settings []securitySetting `xml:"security-setting"`
}

type securitySetting struct {
	Match       string       `xml:"match,attr"`
	Permissions []permission `xml:"permission"`
}

type permission struct {
	Type  string `xml:"type,attr"`
	Roles string `xml:"roles,attr"`
}

// SecuritySettings returns the XML for a file's roles, with one setting for each
// topic. It reports every topic that it cannot convert, and then returns no XML,
// since a part of the rules would grant something else than the whole.
func SecuritySettings(file *textfile.File) (string, error) {
	roles, err := fileRoles(file)
	if err != nil {
		return "", err
	}
	settings, faults := settingsOf(roles)
	for _, remark := range review(settings) {
		if remark.Fatal {
			faults = append(faults, fault{remark.Topic.Line, remark.Err()})
		}
	}
	if len(faults) > 0 {
		return "", joinFaults(faults)
	}
	return marshal(settings)
}

// A fault is why the topic on a line has no setting.
type fault struct {
	line int
	err  error
}

// joinFaults joins the faults as plain text, in the order of their lines. It does not wrap
// them, or the code that prints errors would pick out one and show it alone.
func joinFaults(faults []fault) error {
	slices.SortStableFunc(faults, func(a, b fault) int { return a.line - b.line })
	var lines []string
	for _, f := range faults {
		lines = append(lines, f.err.Error())
	}
	return errors.New(strings.Join(lines, "\n"))
}

func marshal(settings []*setting) (string, error) {
	var all securitySettings
	for _, s := range settings {
		all.Settings = append(all.Settings, securitySetting{matchOf(s.filter), s.permissions()})
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	// encoding/xml writes no empty-element tags. Users' text has its < and > escaped by now.
	return strings.ReplaceAll(string(text), "></permission>", "/>") + "\n", err
}

func fileRoles(file *textfile.File) (all []Role, err error) {
	documents, err := yamldoc.Parse(file)
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		roles, err := Roles(document)
		if err != nil {
			return nil, err
		}
		all = append(all, roles...)
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no roles; list them under a top-level %s key", file.Path, rolesKey)
	}
	return all, nil
}

// names returns what Artemis calls the role, once for each of its types that is asked for.
func (r *Role) names(send, consume, browse bool) (names []string) {
	stem := strings.ReplaceAll(r.Topic.Text, "/", "_")
	if send && r.Send {
		names = append(names, "send_"+stem)
	}
	if consume && r.Consume {
		names = append(names, "consume_"+stem)
	}
	if browse && r.Browse {
		names = append(names, "browse_"+stem)
	}
	return names
}

func (r *Role) permissions() (granted []permission) {
	for _, p := range permissions {
		if names := r.names(p.send, p.consume, p.browse); len(names) > 0 {
			granted = append(granted, permission{p.name, strings.Join(names, ",")})
		}
	}
	return granted
}
