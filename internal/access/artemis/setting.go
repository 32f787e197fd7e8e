package artemis

import (
	"fmt"
	"strings"

	"example.com/mq/pkg/match"
)

// A setting is all the roles of one topic. Its Role has the types of any of them.
type setting struct {
	Role
	number  int // its index among the settings
	filter  match.Filter
	grants  []grant
	granted map[grantKey]bool
}

// A grant lets one user do one thing: send, consume or browse.
type grant struct {
	key  grantKey
	user string // as it is written
}

type grantKey struct{ user, action string }

// settingsOf merges the roles by topic, and leaves out the topics that have no address.
func settingsOf(roles []Role) (settings []*setting, faults []fault) {
	byTopic := map[string]*setting{}
	for _, role := range roles {
		s := byTopic[role.Topic.Text]
		if s == nil {
			f, err := filterOfRole(role.Topic.Text)
			s = &setting{Role: Role{Topic: role.Topic}, number: len(settings), filter: f, granted: map[grantKey]bool{}}
			byTopic[role.Topic.Text] = s
			if err != nil {
				faults = append(faults, fault{role.Topic.Line, role.Topic.Errorf("%w", err)})
			} else {
				settings = append(settings, s)
			}
		}
		s.add(role)
	}
	return settings, faults
}

func filterOfRole(topic string) (match.Filter, error) {
	if strings.Contains(topic, "{{") || strings.Contains(topic, "{%") {
		return match.Filter{}, fmt.Errorf("the topic %.120q holds a template; render the file first", topic)
	}
	f, err := Parse(topic)
	if err == nil && f.Shared() {
		err = fmt.Errorf("the topic %.120q names a group, but roles apply to addresses; write %.120q", topic, f.Pattern())
	}
	return f, err
}

func (s *setting) add(role Role) {
	s.Send = s.Send || role.Send
	s.Consume = s.Consume || role.Consume
	s.Browse = s.Browse || role.Browse
	for _, t := range []struct {
		action string
		given  bool
	}{{"send", role.Send}, {"consume", role.Consume}, {"browse", role.Browse}} {
		if t.given {
			key := grantKey{UserKey(role.User), t.action}
			s.grants = append(s.grants, grant{key, role.User})
			s.granted[key] = true
		}
	}
}
