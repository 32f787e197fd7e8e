package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A situation is something that the simulation must meet for a pass to mean anything.
type situation string

const (
	promiseKept        situation = "a confirmed message that nothing allowed to be dropped arrived"
	exactBalance       situation = "an account with drops balanced with no copy in doubt"
	acksWithheld       situation = "a publisher's acknowledgements were withheld"
	notRead            situation = "a publisher was not read"
	pingWhileNotRead   situation = "a publisher that was not read got an answer to its ping"
	slowedByItself     situation = "a publisher was slowed by its own queue"
	refusedForStalled  situation = "a publish was refused for a stalled group"
	refusedForOffline  situation = "a publish was refused for an offline group"
	refusedForRoom     situation = "a publish was refused because all queues were full"
	refusedOnMQTT3     situation = "a publish was refused by closing"
	keptByAnother      situation = "an offline group missed a message that another kept"
	watcherGotRefused  situation = "a watcher got a message that was refused"
	sessionStalled     situation = "a subscriber stalled"
	groupStalled       situation = "a group stalled"
	evicted            situation = "a stalled subscriber was disconnected"
	farBehind          situation = "a subscriber was far behind"
	farBehindUnread    situation = "a subscriber was far behind because the broker was not reading it"
	allQueuesFull      situation = "all queues together were full"
	reclaimed          situation = "an offline session gave up room in memory"
	reclaimedOnDisk    situation = "an offline session gave up room on disk"
	smallQueueSpared   situation = "a small offline queue kept its message while all queues were full"
	droppedByChoice    situation = "a full queue dropped a message under WhenFull drop"
	messageExpired     situation = "a message expired"
	messageRejected    situation = "a subscriber rejected a message"
	endedWithBacklog   situation = "a session or a group ended with a backlog"
	sessionExpired     situation = "a session expired"
	timedOut           situation = "a silent client timed out"
	takenOver          situation = "a connection was taken over"
	redelivered        situation = "a message was delivered again"
	repeatedAtQoS2     situation = "a publisher repeated a QoS 2 message that had been accepted"
	restartWithBacklog situation = "a message outlasted an orderly restart"
	crashWithBacklog   situation = "a message outlasted a crash"
	longStoredBacklog  situation = "a stored backlog of over 2 MiB was drained"
	incompleteLog      situation = "a run was not judged, because the broker left warnings out of its log"
	copiesInDoubt      situation = "copies whose fate cannot be known from outside"
	copiesAccountedFor situation = "copies whose fate is known"
)

var (
	promiseSituations = []situation{
		promiseKept, exactBalance, acksWithheld, notRead, pingWhileNotRead, slowedByItself,
		refusedForStalled, refusedForOffline, refusedForRoom, refusedOnMQTT3, keptByAnother, watcherGotRefused,
		sessionStalled, groupStalled, evicted, farBehind, allQueuesFull, reclaimed, reclaimedOnDisk, smallQueueSpared, droppedByChoice,
		messageExpired, messageRejected, endedWithBacklog, sessionExpired, timedOut, takenOver,
		redelivered, repeatedAtQoS2, restartWithBacklog, crashWithBacklog, longStoredBacklog,
	}
	watchingSituations = []situation{refusedForStalled, refusedForOffline, refusedOnMQTT3, keptByAnother, watcherGotRefused, evicted}
)

// situations counts how often each was met.
type situations map[situation]int

func (met situations) lacks(wanted []situation) []situation {
	return slices.DeleteFunc(slices.Clone(wanted), func(s situation) bool { return met[s] > 0 })
}

func (met situations) String() string {
	var table strings.Builder
	for _, s := range slices.Sorted(maps.Keys(met)) {
		fmt.Fprintf(&table, "\n%9d  %s", met[s], s)
	}
	return table.String()
}
