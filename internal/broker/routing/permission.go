package routing

import (
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/sys"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/match"
)

// Permissions are what one session may do. embedbroker.Permissions describes the methods.
type Permissions interface {
	MayPublish(topic string) bool
	MayReceive(topic string) bool
	Readable(filter match.Filter) (some, all bool)
}

// Permissions returns nil if the session may do everything.
func (s *Session) Permissions() Permissions { return s.permissions }

// SetPermissions replaces them. Each message is checked against the new ones from then on,
// until the client subscribes again. For what waits in groups, call [Router.RetryUndeliverable].
func (s *Session) SetPermissions(p Permissions) {
	s.permissions = p
	s.permissionChanges++
}

// RetryUndeliverable has every group look again at what none of its members could take.
// After each group it calls yield, which may give up the lock for a while.
func (r *Router) RetryUndeliverable(yield func()) {
	for g := range r.routes.groups {
		g.retryUndeliverable()
		g.Dispatch()
		yield()
	}
}

func (s *Session) mayReceive(m *message.Message) bool {
	return s.permissions == nil || s.permissions.MayReceive(m.Topic)
}

func (sub *Subscription) mayReceive(m *message.Message) bool {
	s := sub.session
	return s.permissions == nil || sub.allReadable && sub.checkedAt == s.permissionChanges || s.permissions.MayReceive(m.Topic)
}

// CheckPermission returns why a client may not publish to a topic.
func (r *Router) CheckPermission(clientID string, p Permissions, topic string) *wire.Error {
	switch {
	case match.Reserved(topic) && !r.noSys && sys.All.Match(topic) && !sys.IsStateTopicOf(clientID, topic) && !opensSys(p, topic):
		return wire.Errorf(wire.NotAuthorized, "%.120q is under $SYS, where a client may publish only its own state", topic)
	case p != nil && !p.MayPublish(topic):
		return wire.Errorf(wire.NotAuthorized, "it may not publish to %.120q", topic)
	}
	return nil
}

// opensSys asks the method of embedbroker.SysPermissions, if p has it.
func opensSys(p Permissions, topic string) bool {
	opener, ok := p.(interface{ MayPublishToSys(topic string) bool })
	return ok && opener.MayPublishToSys(topic)
}
