package artemis_test

import (
	"encoding/xml"
	"strings"
	"testing"

	"example.com/mq/internal/access/artemis"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

func rolesFile(entries ...string) *textfile.File {
	return &textfile.File{Path: "vars.yml", Text: "artemis_roles:\n- " + strings.Join(entries, "\n- ")}
}

func TestRoles(t *testing.T) {
	documents, err := yamldoc.Parse(rolesFile(
		`&first {user: a, topic: "{{ site }}/#", type: " Send , BROWSE", note: x}`,
		`{<<: *first, topic: b, type: [consume, "send"]}`,
	))
	if err != nil {
		t.Fatal(err)
	}
	roles, err := artemis.Roles(documents[0])
	if err != nil || len(roles) != 2 {
		t.Fatalf("got %v, %v", roles, err)
	}
	if r := roles[0]; r.Topic.Text != "{{ site }}/#" || r.Topic.Line != 2 || !r.Send || r.Consume || !r.Browse {
		t.Errorf("the first is %+v", r)
	}
	if r := roles[1]; r.User != "a" || r.Topic.Text != "b" || !r.Send || !r.Consume || r.Browse {
		t.Errorf("the second is %+v", r)
	}
}

func TestRefusedRoles(t *testing.T) {
	for entry, want := range map[string]string{
		`word`:                                       "line 3: an entry",
		`{topic: a, type: send}`:                     "line 3: this entry has no user",
		`{user: u, type: send}`:                      "line 3: this entry has no topic",
		`{user: u, topic: a}`:                        "line 3: this entry has no type",
		`{user: u, topic: a, type: "send,read"}`:     `line 3: unknown type "read"`,
		`{user: u, topic: a, type: {send: no}}`:      "line 3: a type must be a word",
		`{user: u, topic: a, topic: b, type: send}`:  "twice",
		`{user: u, topic: [a], type: send}`:          "one piece of text",
		"user: u\n  topic: #\n  type: send":          "line 4: the topic has no value",
		"{}\nartemis_roles: []":                      "line 4: the key artemis_roles is there twice",
		`{user: u, topic: "{{ a }}/b", type: send}`:  "template",
		`{user: u, topic: $share/g/a, type: send}`:   `write "a"`,
		`{user: u, topic: "a,amq", type: send}`:      "comma",
		`{user: u, topic: "a\e", type: send}`:        "XML",
		`{user: u, topic: "a ", type: send}`:         "space",
		`{user: u, topic: x_y, type: "browse,send"}`: `collide in the role name "send_x_y"`,
	} {
		got, err := artemis.SecuritySettings(rolesFile("{user: u, topic: x/y, type: send}", entry))
		if got != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %q, %v; want an error with %q", entry, got, err, want)
		}
	}
}

func TestTopicsStayText(t *testing.T) {
	const topic = `"></permission><x y="&amp;`
	text, err := artemis.SecuritySettings(rolesFile("{user: u, type: browse, topic: '" + topic + "'}"))
	if err != nil {
		t.Fatal(err)
	}
	var got struct {
		Permissions []struct {
			Roles string `xml:"roles,attr"`
		} `xml:"security-setting>permission"`
	}
	err = xml.Unmarshal([]byte(text), &got)
	if err != nil || len(got.Permissions) != 1 || got.Permissions[0].Roles != `browse_"><_permission><x y="&amp;` {
		t.Errorf("%s reads as %+v, %v", text, got, err)
	}
}
