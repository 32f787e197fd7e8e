// Package adminapi is what mq admin and mq serve --admin say to each other: HTTP and JSON on a
// Unix socket. Scripts use it too, so routes and fields may be added, and never changed.
// docs/admin-api.md describes them.
package adminapi

import "time"

// Variable is the environment variable that holds the socket's path.
const Variable = "MQ_ADMIN"

// The routes. Names go in the query, since a client id or a filter can hold any text.
const (
	RouteClients = "GET /v1/clients" // id, user, topic, full: a Client on each line
	RouteGroups  = "GET /v1/groups"  // group: a Group on each line
	RoutePeek    = "GET /v1/peek"    // group or client, n: the lines of mq sub --json
	RouteKick    = "POST /v1/kick"   // client, dry_run: an Outcome
	RouteForget  = "POST /v1/forget" // client, dry_run: an Outcome
	RoutePurge   = "POST /v1/purge"  // group or client, dry_run: a Purged
	RouteBackup  = "GET /v1/backup"  // the bytes of mq.db
)

// Seconds is a duration in JSON.
type Seconds float64

// SecondsOf rounds to a millisecond.
func SecondsOf(d time.Duration) Seconds { return Seconds(d.Milliseconds()) / 1000 }

// Duration undoes SecondsOf.
func (s Seconds) Duration() time.Duration { return time.Duration(s*1000+0.5) * time.Millisecond }

// A Client is an embedbroker.ClientInfo. No list here or below is null.
type Client struct {
	ID            string   `json:"client"`
	User          string   `json:"user"`
	Address       string   `json:"address"`
	Connected     bool     `json:"connected"`
	Subscriptions []string `json:"subscriptions"`
	Queued        int      `json:"queued"`
	InFlight      int      `json:"in_flight"`
	Oldest        Seconds  `json:"oldest_seconds"` // of those in flight
	Since         Seconds  `json:"since_seconds"`
	Persistent    bool     `json:"persistent"`
	ExpiresAfter  Seconds  `json:"expires_after_seconds"`
	Protocol      string   `json:"protocol"`
	Authenticated bool     `json:"authenticated"`
	Pressure
	Matches []Match `json:"matches,omitempty"` // only in the answer for a topic
}

// A Match is a subscription that would bring a message on the topic that was asked about.
type Match struct {
	Filter string `json:"filter"`
	QoS    byte   `json:"qos"`
}

// Pressure is an embedbroker.Pressure.
type Pressure struct {
	Full           bool     `json:"full"`
	Stalled        bool     `json:"stalled"`
	HeldPublishers []string `json:"held_publishers"`
}

// A Group is an embedbroker.GroupInfo.
type Group struct {
	Filter         string  `json:"group"`
	Backlog        int     `json:"backlog"`
	Oldest         Seconds `json:"oldest_seconds"` // of those in the backlog
	InFlight       int     `json:"in_flight"`
	OldestInFlight Seconds `json:"oldest_in_flight_seconds"`
	Received       uint64  `json:"received"`
	Completed      uint64  `json:"completed"`
	Redelivered    uint64  `json:"redelivered"`
	BindsAtOnce    bool    `json:"binds_at_once"`
	Pressure
	Members []Member `json:"members"`
}

// A Member is an embedbroker.MemberInfo.
type Member struct {
	ID           string  `json:"client"`
	Connected    bool    `json:"connected"`
	InFlight     int     `json:"in_flight"`
	Oldest       Seconds `json:"oldest_seconds"` // of those in flight
	Silent       Seconds `json:"silent_seconds"`
	Delivered    uint64  `json:"delivered"`
	QoS2         int     `json:"in_flight_qos2"`
	Persistent   bool    `json:"persistent"`
	ExpiresAfter Seconds `json:"expires_after_seconds"`
}

// An Outcome is an embedbroker.Outcome.
type Outcome struct {
	ID            string       `json:"client"`
	WasConnected  bool         `json:"was_connected"`
	SessionEnds   bool         `json:"session_ends"`
	Subscriptions int          `json:"subscriptions"`
	Returned      int          `json:"returned"`
	Kept          int          `json:"kept"`
	Dropped       int          `json:"dropped"`
	EndedGroups   []EndedGroup `json:"ended_groups"`
	HasWill       bool         `json:"will"`
	ExpiresAfter  Seconds      `json:"expires_after_seconds"`
	AtRisk        int          `json:"at_risk"`
}

// An EndedGroup is an embedbroker.EndedGroup.
type EndedGroup struct {
	Filter  string `json:"group"`
	Dropped int    `json:"dropped"`
}

// Purged is an embedbroker.Purged.
type Purged struct {
	Dropped  int `json:"dropped"`
	InFlight int `json:"in_flight"`
}

// An Error is the body of every answer that is not 200.
type Error struct {
	Code    ErrorCode `json:"code"`
	Message string    `json:"error"`
	Nearest string    `json:"nearest,omitempty"` // with CodeNotFound
}

func (e *Error) Error() string { return e.Message }

// An ErrorCode names a kind of failure, for programs.
type ErrorCode string

// The codes, each with its HTTP status.
const (
	CodeBadRequest   ErrorCode = "bad-request"   // 400, or 405 for the wrong method
	CodeNoRoute      ErrorCode = "no-route"      // 404
	CodeNotFound     ErrorCode = "not-found"     // 404: no such client or group
	CodeNotConnected ErrorCode = "not-connected" // 409: a kick of a session that is offline
	CodeNoBacklog    ErrorCode = "no-backlog"    // 409: see Group.BindsAtOnce
	CodeNoDataDir    ErrorCode = "no-data-dir"   // 409
	CodeTooLarge     ErrorCode = "too-large"     // 400: a peek
	CodeNotStored    ErrorCode = "not-stored"    // 507: the change was made in memory only
	CodeUnavailable  ErrorCode = "unavailable"   // 503: the broker is stopping, or too busy
	CodeFailed       ErrorCode = "failed"        // 500
)
