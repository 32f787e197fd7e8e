package serve

import (
	"cmp"
	"maps"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"

	"example.com/mq/pkg/embedbroker"
)

const (
	// maxGroups and maxGroupLabel bound a scrape, since clients choose the groups.
	maxGroups     = 1000
	maxGroupLabel = 1024
)

// renderMetrics returns the text of one scrape.
func (r *run) renderMetrics() []byte {
	e := &exposition{}
	stats := r.server.Broker.Stats()
	e.totals(stats)
	e.drops(stats)
	e.refusals(stats, r.server.RefusedUpgrades())
	e.adminActions(stats)
	e.groups(r.server.Broker.Groups())
	e.fullQueues(r.server.Broker.FullQueues())
	e.single("mq_last_reload_failed", oneIf(r.reloadFailed.Load()), "1 while the last SIGHUP has left the old rules in force.")
	e.single("mq_log_lines_lost_total", r.Log.queue.lost.Load(), "Lines that standard error did not take.")
	e.process()
	return e.Bytes()
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (e *exposition) totals(s embedbroker.Stats) {
	e.single("mq_uptime_seconds", s.Uptime.Seconds(), "Time since the broker started.")
	e.single("mq_connections", s.Connections, "Clients that are connected.")
	e.single("mq_connections_peak", s.PeakConnections, "The most clients that were connected at once.")
	e.single("mq_connections_accepted_total", s.Accepted, "Connections that were accepted.")
	e.single("mq_sessions", s.Sessions, "Sessions, connected or not.")
	e.single("mq_sessions_expired_total", s.ExpiredSessions, "Offline sessions that expired.")
	e.single("mq_subscriptions", s.Subscriptions, "Subscriptions of all sessions.")
	e.single("mq_shared_subscriptions", s.SharedSubscriptions, "The subscriptions that are shared.")
	e.single("mq_retained_messages", s.Retained, "Topics that have a retained message.")
	e.single("mq_queued_messages", s.Queued, "Messages that wait or are unacknowledged.")
	e.single("mq_unacknowledged_messages", s.Unacknowledged, "Copies that were sent at QoS 1 or 2 and are not fully acknowledged.")
	e.single("mq_unacknowledged_oldest_seconds", s.OldestUnacknowledged.Seconds(), "Time since the oldest unacknowledged copy was sent.")
	e.single("mq_queued_bytes", s.QueuedBytes, "What --max-total-queue-bytes bounds.")
	e.single("mq_disk_bytes", s.DiskBytes, "What --max-disk-bytes bounds.")
	e.single("mq_store_failing", oneIf(s.CannotStore), "1 while --data-dir is full, failing or damaged.")
	e.single("mq_held_publishers", s.HeldPublishers, "Publishers that a full queue is slowing.")
	e.single("mq_messages_held_total", s.Held, "Publishes for which a full queue slowed the publisher.")
	e.single("mq_retained_bytes", s.RetainedBytes, "What --max-retained-bytes bounds.")
	e.single("mq_subscription_bytes", s.SubscriptionBytes, "What --max-subscription-bytes bounds.")
	e.single("mq_offline_bytes", s.OfflineBytes, "What --max-offline-bytes bounds.")
	e.single("mq_messages_received_total", s.Received, "Publishes that were accepted, wills included.")
	e.single("mq_messages_delivered_total", s.Delivered, "Copies that were sent to subscribers.")
	e.single("mq_messages_redelivered_total", s.Redelivered, "Copies that went back to a group or were sent again.")
	traffic := func(name string, in, out uint64, help string) {
		e.family(name, help)
		e.sample(name, in, "direction", "in")
		e.sample(name, out, "direction", "out")
	}
	traffic("mq_packets_total", s.In.Packets, s.Out.Packets, "MQTT packets.")
	traffic("mq_packet_bytes_total", s.In.Bytes, s.Out.Bytes, "Bytes of MQTT packets.")
	traffic("mq_payload_bytes_total", s.In.PayloadBytes, s.Out.PayloadBytes, "Bytes of payloads.")
}

// dropReasons each have a sample from the start, since an alert on a counter's
// increase would miss the drop that creates the counter.
var dropReasons = []embedbroker.DropReason{
	embedbroker.DropQueueFull, embedbroker.DropExpired, embedbroker.DropTooLarge, embedbroker.DropOffline,
	embedbroker.DropRejected, embedbroker.DropSessionEnded, embedbroker.DropDenied, embedbroker.DropNotRetained,
	embedbroker.DropPurged,
}

func (e *exposition) drops(s embedbroker.Stats) {
	const dropped = "mq_messages_dropped_total"
	reasons := slices.AppendSeq(slices.Clone(dropReasons), maps.Keys(s.Dropped))
	slices.Sort(reasons)
	e.family(dropped, "Copies that were accepted and then given up on.")
	for _, reason := range slices.Compact(reasons) {
		e.sample(dropped, s.Dropped[reason], "reason", string(reason))
	}
}

func (e *exposition) refusals(s embedbroker.Stats, refusedUpgrades map[string]uint64) {
	const refused = "mq_refusals_total"
	counts := map[embedbroker.Refusal]uint64{}
	for _, request := range []embedbroker.Operation{embedbroker.OpConnect, embedbroker.OpSubscribe, embedbroker.OpPublish} {
		counts[embedbroker.Refusal{Op: request, Reason: "not-authorized"}] = 0
	}
	maps.Copy(counts, s.Refused)
	for reason, count := range refusedUpgrades {
		counts[embedbroker.Refusal{Op: "websocket", Reason: reason}] = count
	}
	e.family(refused, "Times that the broker said no.")
	sorted := slices.SortedFunc(maps.Keys(counts), func(a, b embedbroker.Refusal) int {
		return cmp.Or(cmp.Compare(a.Op, b.Op), cmp.Compare(a.Reason, b.Reason))
	})
	for _, r := range sorted {
		e.sample(refused, counts[r], "request", string(r.Op), "reason", r.Reason)
	}
}

func (e *exposition) adminActions(s embedbroker.Stats) {
	const actions = "mq_admin_actions_total"
	e.family(actions, "What was done through the admin socket, without dry runs.")
	e.sample(actions, s.Backups, "action", "backup")
	e.sample(actions, s.Forgets, "action", "forget")
	e.sample(actions, s.Kicks, "action", "kick")
	e.sample(actions, s.Purges, "action", "purge")
}

// groups prefers those with the most messages, waiting or unacknowledged, when it cannot show all.
func (e *exposition) groups(groups []embedbroker.GroupStats) {
	type group = embedbroker.GroupStats
	all := len(groups)
	groups = slices.DeleteFunc(groups, func(g group) bool { return len(g.Filter) > maxGroupLabel })
	if len(groups) > maxGroups {
		slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b.Backlog+b.Unacknowledged, a.Backlog+a.Unacknowledged) })
		groups = groups[:maxGroups]
	}
	e.single("mq_groups", all, "Shared groups.")
	e.single("mq_groups_omitted", all-len(groups), "Groups that have no series of their own.")
	each := func(name string, value func(group) any, help string) {
		e.family(name, help)
		for _, g := range groups {
			e.sample(name, value(g), "filter", g.Filter)
		}
	}
	each("mq_group_members", func(g group) any { return g.Members }, "A group's members, connected or not.")
	each("mq_group_connected_members", func(g group) any { return g.Connected }, "A group's members that are connected.")
	each("mq_group_backlog_messages", func(g group) any { return g.Backlog }, "Messages that wait for a member.")
	each("mq_group_unacknowledged_messages", func(g group) any { return g.Unacknowledged },
		"Messages that members were sent and have not fully acknowledged.")
	each("mq_group_unacknowledged_oldest_seconds", func(g group) any { return g.OldestUnacknowledged.Seconds() },
		"Time since a group's oldest unacknowledged message was sent.")
	each("mq_group_redelivered_total", func(g group) any { return g.Redelivered }, "Messages that went back to the group.")
}

// fullQueues shows as many queues, and as many publishers in all, as groups does groups.
func (e *exposition) fullQueues(queues []embedbroker.FullQueue) {
	e.single("mq_full_queues", len(queues), "Queues that are full and have a connected subscriber.")
	queues = slices.DeleteFunc(queues, func(q embedbroker.FullQueue) bool { return len(q.Name) > maxGroupLabel })
	queues = queues[:min(len(queues), maxGroups)]
	labelOf := func(q embedbroker.FullQueue) string {
		if q.IsGroup {
			return "filter"
		}
		return "client"
	}
	const stalled, held = "mq_full_queue_stalled", "mq_full_queue_holds"
	e.family(stalled, "For each full queue, 1 if it has stopped draining.")
	for _, q := range queues {
		e.sample(stalled, oneIf(q.Stalled), labelOf(q), q.Name)
	}
	e.family(held, "1 for each publisher that a full queue is slowing.")
	shown := 0
	for _, q := range queues {
		for _, publisher := range q.HeldPublishers {
			if shown < maxGroups && len(publisher) <= maxGroupLabel {
				e.sample(held, 1, labelOf(q), q.Name, "publisher", publisher)
				shown++
			}
		}
	}
}

// process uses the names of Prometheus's own client, which dashboards know.
func (e *exposition) process() {
	memory := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/total:bytes"}}
	metrics.Read(memory)
	e.single("go_goroutines", runtime.NumGoroutine(), "Goroutines that exist.")
	e.single("go_memstats_heap_alloc_bytes", memory[0].Value.Uint64(), "Memory of heap objects, live or not yet collected.")
	e.single("go_memstats_sys_bytes", memory[1].Value.Uint64(), "Memory that the runtime has mapped.")
	statm, _ := os.ReadFile("/proc/self/statm") // Only Linux has this file.
	if fields := strings.Fields(string(statm)); len(fields) > 1 {
		pages, _ := strconv.Atoi(fields[1])
		e.single("process_resident_memory_bytes", pages*os.Getpagesize(), "Memory that is resident.")
	}
}
