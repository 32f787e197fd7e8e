package adminserver_test

import (
	"net/url"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/command/serve/adminserver"
	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/payload/record"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

func TestBadRequestsChangeNothing(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	s.leave(s.connect("c", "t"))
	s.publish(3, client.Message{Topic: "t"})
	const purge = "POST /v1/purge?client=c"
	const head = purge + " HTTP/1.1\r\nHost: mq\r\n"
	for request, want := range map[string]string{
		plain(purge + "&dryrun=true"):                `unknown parameter "dryrun"`,
		plain(purge + "&DRY_RUN=true"):               `unknown parameter "DRY_RUN"`,
		plain(purge + "&=true"):                      `unknown parameter ""`,
		plain(purge + "&dry_run"):                    "dry_run: the value is empty",
		plain(purge + "&dry_run=yes"):                "dry_run: give true or false",
		plain(purge + "&dry_run=false&dry_run=true"): "dry_run is given 2 times",
		plain(purge + "&n=1;dry_run=true"):           "malformed",
		plain(purge + "&dry_run=%zz"):                "malformed",
		plain(purge + "#&dry_run=true"):              "bare #",
		plain(purge + "&group=g"):                    "not both",
		plain(purge + "&group="):                     "group: the value is empty",
		plain(purge + "&n=1"):                        `unknown parameter "n"`,
		plain(purge + "%ff"):                         "not UTF-8",
		plain(purge + strings.Repeat("c", 65535)):    "over 65,535 bytes",
		plain("POST /v1/purge"):                      "give group or client",
		plain("POST /v1/kick"):                       "give client",
		plain("POST /v1/forget?id=c"):                `unknown parameter "id"`,
		plain("GET /v1/peek?client=c&n=0"):           "n: give a whole number",
		plain("GET /v1/peek?client=c&n=1.5"):         "n: give a whole number",
		plain("GET /v1/clients?topic=a/%2B"):         "wildcard",
		plain("GET /v1/clients?full=1"):              "full: give true or false",
		plain("GET /v1/backup?dry_run=true"):         "takes none",

		head + "Content-Length: 12\r\n\r\ndry_run=true":                           "no body",
		head + "Transfer-Encoding: chunked\r\n\r\nc\r\ndry_run=true\r\n0\r\n\r\n": "no body",
		head + "Dry_run: true\r\n\r\n":                                            "put dry_run=true in the query",
		purge + " HTTP/1.0\r\n\r\n":                                               "use HTTP/1.1",
	} {
		s.wantRefusal(request, 400, adminapi.CodeBadRequest, want)
	}
	s.wantRefusal(plain("GET /v1/purge?client=c"), 405, adminapi.CodeBadRequest, "only POST")
	if got := s.begin(plain("HEAD /v1/backup")); got.StatusCode != 405 || got.Header.Get("Allow") != "GET" {
		t.Errorf("HEAD: %s, %v", got.Status, got.Header)
	}
	for _, route := range []string{"GET /", "OPTIONS *", "POST //v1/purge?client=c", "POST /v1/purge/dry_run?client=c"} {
		s.wantRefusal(plain(route), 404, adminapi.CodeNoRoute, adminapi.RouteClients)
	}
	wantBody(t, s.get(purge+"&dry_run=true"), `{"dropped":3,"in_flight":0}`)
	wantBody(t, s.get(purge+"&dry_run=false"), `{"dropped":3,"in_flight":0}`)
	wantBody(t, s.get(purge), `{"dropped":0,"in_flight":0}`)
}

// wantBody compares one line, with each duration as 0.
func wantBody(t *testing.T, got, want string) {
	t.Helper()
	got = regexp.MustCompile(`_seconds":[\d.]+`).ReplaceAllString(got, `_seconds":0`)
	if got != want+"\n" {
		t.Errorf("\n got %swant %s", got, want)
	}
}

func TestRefusalsOfTheBroker(t *testing.T) {
	t.Parallel()
	s := newSite(t, onSocket, embedbroker.Config{Like: "mosquitto"}, adminserver.DefaultTimeouts())
	s.leave(s.connect("worker", "$share/g/t"))
	for route, nearest := range map[string]string{
		"GET /v1/clients?id=wroker": "worker", "POST /v1/forget?client=wroker": "worker", "GET /v1/groups?group=$share/g/u": "$share/g/t",
	} {
		if got := s.wantRefusal(plain(route), 404, adminapi.CodeNotFound, nearest); got.Nearest != nearest {
			t.Errorf("%s: the nearest is %q", route, got.Nearest)
		}
	}
	s.wantRefusal(plain("POST /v1/kick?client=worker"), 409, adminapi.CodeNotConnected, "not connected")
	s.wantRefusal(plain("GET /v1/peek?group=$share/g/t"), 409, adminapi.CodeNoBacklog, "no backlog")
	s.wantRefusal(plain("GET /v1/backup"), 409, adminapi.CodeNoDataDir, "no data directory")
	s.publish(embedbroker.MaxPeekMessages+1, client.Message{Topic: "t"})
	s.wantRefusal(plain("GET /v1/peek?client=worker&n=100001"), 400, adminapi.CodeTooLarge, "at most")
	s.check(s.broker.Shutdown(t.Context()))
	s.wantRefusal(plain("POST /v1/forget?client=worker"), 503, adminapi.CodeUnavailable, "")
}

func TestFieldsOfAWorkerThatHoldsJobs(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	if got := s.get("GET /v1/clients") + s.get("GET /v1/groups"); got != "" {
		t.Errorf("an empty broker lists %q", got)
	}
	worker := s.connect("w", "$share/g/+/#", "news")
	s.publish(2, client.Message{Topic: "a/b"})
	wantBody(t, s.get("GET /v1/groups?group=$share/g/%2B/%23"), `{"group":"$share/g/+/#","backlog":0,"oldest_seconds":0,"in_flight":2,`+
		`"oldest_in_flight_seconds":0,"received":2,"completed":0,"redelivered":0,"binds_at_once":false,`+
		`"full":false,"stalled":false,"held_publishers":[],"members":[`+
		`{"client":"w","connected":true,"in_flight":2,"oldest_seconds":0,"silent_seconds":0,"delivered":2,"in_flight_qos2":0,"persistent":true,"expires_after_seconds":0}]}`)
	const kicked = `{"client":"w","was_connected":true,"session_ends":false,"subscriptions":0,"returned":2,"kept":0,"dropped":0,` +
		`"ended_groups":[],"will":false,"expires_after_seconds":0,"at_risk":0}`
	wantBody(t, s.get("POST /v1/kick?client=w&dry_run=true"), kicked)
	wantBody(t, s.get("POST /v1/kick?client=w"), kicked)
	<-worker.Done()
	wantBody(t, s.get("GET /v1/clients?topic=a/b"), `{"client":"w","user":"","address":"","connected":false,`+
		`"subscriptions":["$share/g/+/#","news"],"queued":0,"in_flight":0,"oldest_seconds":0,"since_seconds":0,"persistent":true,`+
		`"expires_after_seconds":0,"protocol":"","authenticated":false,"full":false,"stalled":false,"held_publishers":[],"matches":[{"filter":"$share/g/+/#","qos":1}]}`)
	for _, query := range []string{"id=x*", "user=ann", "full=true"} {
		if got := s.get("GET /v1/clients?" + query); got != "" {
			t.Errorf("%s keeps %s", query, got)
		}
	}
	const forgotten = `{"client":"w","was_connected":false,"session_ends":true,"subscriptions":2,"returned":0,"kept":0,"dropped":0,` +
		`"ended_groups":[{"group":"$share/g/+/#","dropped":2}],"will":false,"expires_after_seconds":0,"at_risk":0}`
	wantBody(t, s.get("POST /v1/forget?client=w&dry_run=true"), forgotten)
	wantBody(t, s.get("POST /v1/forget?client=w"), forgotten)
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	const id, written = "<a&b> +\u202e\u200bé", `"<a&b> +\u202e\u200bé"`
	s.connect(id)
	got := s.get("GET /v1/clients?id=" + url.QueryEscape(id))
	if !strings.Contains(got, written) || !strings.Contains(got, `"subscriptions":[]`) {
		t.Errorf("got %q", got)
	}

	longest := strings.Repeat("€", 65535/3)
	s.connect(longest)
	value := url.QueryEscape(longest)
	s.get("GET /v1/clients?id=" + value + "&user=" + value + "&topic=" + value)
	if got := s.get("POST /v1/forget?client=" + value); !strings.Contains(got, longest) {
		t.Errorf("got %.80q", got)
	}
}

func TestPeekWritesWhatASubscriberWould(t *testing.T) {
	t.Parallel()
	s := newPlainSite(t)
	s.leave(s.connect("c", "t"))
	before := time.Now().Add(-time.Second)
	s.publish(1, client.Message{Topic: "t", Payload: []byte{0xff}})
	s.publish(11, client.Message{Topic: "t", Payload: []byte("<\u202e>"), Properties: client.Properties{
		PayloadFormat: new(byte(1)), ContentType: "text/plain", ResponseTopic: "r", CorrelationData: []byte{1},
		User: []client.UserProperty{{Name: "a", Value: "1"}, {Name: "a", Value: "2"}},
	}})
	peeked := s.get("GET /v1/peek?client=c")
	if n := strings.Count(peeked, "\n"); n != 10 {
		t.Errorf("got %d lines", n)
	}
	c := s.connect("c")
	for line := range strings.Lines(peeked) {
		_, published, err := record.Parse([]byte(line))
		s.check(err)
		d, err := c.Receive(t.Context())
		s.check(err)
		var want strings.Builder
		record.Write(&want, d, record.Decoding{}, published)
		if line != want.String() || published.Before(before) {
			t.Errorf("\n got %swant %s", line, &want)
		}
	}
}

func TestEveryFieldIsDocumented(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../../docs/admin-api.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range []any{
		adminapi.Client{}, adminapi.Match{}, adminapi.Pressure{}, adminapi.Group{}, adminapi.Member{},
		adminapi.Outcome{}, adminapi.EndedGroup{}, adminapi.Purged{}, adminapi.Error{},
	} {
		for field := range reflect.TypeOf(value).Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if !field.Anonymous && !strings.Contains(string(page), "`"+name+"`") {
				t.Errorf("the field %q of %T is missing", name, value)
			}
		}
	}
}
