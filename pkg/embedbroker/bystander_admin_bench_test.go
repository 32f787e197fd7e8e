package embedbroker_test

import (
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// adminKinds are the requests of BenchmarkBystander that an operator makes.
func adminKinds() []requestKind {
	return []requestKind{
		{"admin/100k-clients", listClients(query{}, 100_001)},
		{"admin/100k-clients-by-topic", listClients(query{Topic: "t"}, 100_000)},
		{"admin/100k-clients-nearest", findNearest},
		{"admin/10k-groups", surveyGroups},
		{"admin/peek-100k-round-robin", peekAtJobs},
		{"admin/peek-100k-hash-topic", peekAtJobs},
		{"admin/purge-10M-round-robin", purgeJobs},
		{"stored/admin/peek-100k", besideDurable(peekAtJobs)},
		{"stored/admin/purge-10M", besideDurable(purgeJobs)},
	}
}

func listClients(q query, want int) func(*scene) func() {
	return func(s *scene) func() {
		s.addOffline(never)
		return func() { s.equal("clients", len(s.clients(q)), want) }
	}
}

func findNearest(s *scene) func() {
	s.addOffline(never)
	return func() {
		_, err := s.broker.Kick(s.Context(), "99999x")
		s.wantNotFound(err, "99999")
	}
}

func surveyGroups(s *scene) func() {
	withGroups(s)
	return func() {
		groups, err := s.broker.AllGroups(s.Context())
		s.equal("groups", []any{len(groups), err}, []any{10_000, nil})
	}
}

// addMillions leaves so many millions of jobs in a group whose one member is offline.
func (s *scene) addMillions(millions int) {
	s.disconnect(s.subscriber("large", jobsFilter, 1, persistent))
	for range millions {
		s.publishing(1_000_000, func(n int) *wire.Publish { return reading(deviceTopic(n), 1) })()
	}
}

func peekAtJobs(s *scene) func() {
	s.addMillions(1)
	return func() {
		s.equal("messages", len(s.peek(embedbroker.GroupQueue(jobsFilter), embedbroker.MaxPeekMessages)), embedbroker.MaxPeekMessages)
	}
}

func purgeJobs(s *scene) func() {
	s.addMillions(10)
	return func() {
		began := time.Now()
		s.purge(embedbroker.GroupQueue(jobsFilter), embedbroker.Purged{Dropped: 10_000_000})
		s.Logf("the purge took %v", time.Since(began))
		observe(10 * time.Second) // a store goes on to remove them, and then shrinks
	}
}
