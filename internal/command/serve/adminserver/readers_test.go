package adminserver_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/command/serve/adminserver"
	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/testpeer"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// longAnswers has each route whose answer holds memory, with how many may be under way.
var longAnswers = map[string]int{"GET /v1/clients": 8, "GET /v1/peek?client=c": 2, "GET /v1/backup": 1}

// newFullSite has more to say on each of those routes than a socket's buffer holds. Only the timeouts that a test shortens can pass.
func newFullSite(t *testing.T, listen func(*site) net.Listener, shorten func(*adminserver.Timeouts)) *site {
	t.Helper()
	const never = time.Hour
	timeouts := adminserver.Timeouts{Request: never, Slot: never, Stall: never, BusyStall: never, BusyBackupStall: never, Close: never}
	shorten(&timeouts)
	s := newSite(t, listen, embedbroker.Config{DataDir: t.TempDir()}, timeouts)
	filters := []string{"t"}
	for letter := 'a'; letter < 'q'; letter++ {
		filters = append(filters, strings.Repeat(string(letter), 60_000))
	}
	s.leave(s.connect("c", filters...))
	s.publish(10, client.Message{Topic: "t", Payload: []byte(strings.Repeat("x", 200_000))})
	return s
}

// stall starts answers, and reads none of them.
func (s *site) stall(route string, count int) (stalled []*http.Response) {
	s.t.Helper()
	for range count {
		response := s.begin(plain(route))
		if response.StatusCode != http.StatusOK {
			s.t.Fatalf("%s: %s", route, response.Status)
		}
		stalled = append(stalled, response)
	}
	return stalled
}

func countCut(responses []*http.Response) (cut int) {
	for _, response := range responses {
		if _, err := io.Copy(io.Discard, response.Body); errors.Is(err, io.ErrUnexpectedEOF) {
			cut++
		}
	}
	return cut
}

func TestStalledReadersHoldUpNoChangeTrafficOrClose(t *testing.T) {
	t.Parallel()
	s := newFullSite(t, onSocket, func(timeouts *adminserver.Timeouts) { timeouts.Slot = 20 * time.Millisecond })
	var stalled []*http.Response
	for route, limit := range longAnswers {
		stalled = append(stalled, s.stall(route, limit)...)
		s.wantRefusal(plain(route), 503, adminapi.CodeUnavailable, "try again")
	}
	s.send("GET /v1/cli")
	s.publish(1, client.Message{Topic: "t"})
	wantBody(t, s.get("POST /v1/purge?client=c"), `{"dropped":11,"in_flight":0}`)
	s.server.Close()
	if cut := countCut(stalled); cut != len(stalled) {
		t.Errorf("%d of %d answers are seen to be cut", cut, len(stalled))
	}
}

func TestStalledReaderGivesWayToARequest(t *testing.T) {
	t.Parallel()
	s := newFullSite(t, onSocket, func(timeouts *adminserver.Timeouts) {
		timeouts.BusyStall, timeouts.BusyBackupStall = 50*time.Millisecond, 50*time.Millisecond
	})
	for route, limit := range longAnswers {
		stalled := s.stall(route, limit)
		s.get(route)
		if countCut(stalled) == 0 {
			t.Errorf("%s: more than %d were under way", route, limit)
		}
	}
}

func TestStalledBackupIsCut(t *testing.T) {
	t.Parallel()
	s := newFullSite(t, onSocket, func(timeouts *adminserver.Timeouts) { timeouts.Stall = 200 * time.Millisecond })
	stalled := s.stall("GET /v1/backup", 1)
	_, err := s.log.Await("admin: a backup failed.*its reader stopped reading", 1)
	s.check(err)
	if countCut(stalled) != 1 {
		t.Error("the part was taken for the whole")
	}
}

// A slowWriter takes ten kilobytes a second.
type slowWriter struct{ io.Writer }

func (w slowWriter) Write(p []byte) (int, error) {
	<-time.After(time.Duration(len(p)) * time.Millisecond / 10)
	return w.Writer.Write(p)
}

func TestSlowReaderFinishesABackup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newFullSite(t, inProcess, func(timeouts *adminserver.Timeouts) { *timeouts = adminserver.DefaultTimeouts() })
		began := time.Now()
		_, err := embedbroker.SaveBackup(t.Context(), t.TempDir(), func(w io.Writer) error {
			_, err := io.Copy(slowWriter{w}, s.begin(plain("GET /v1/backup")).Body)
			return err
		})
		s.check(err)
		if took := time.Since(began); took < 2*adminserver.DefaultTimeouts().Stall {
			t.Errorf("it took only %v, which proves nothing", took)
		}
	})
}

func TestCurlSeesABackupFailMidway(t *testing.T) {
	t.Parallel()
	s := newFullSite(t, onSocket, func(*adminserver.Timeouts) {})
	curl := exec.CommandContext(t.Context(), testpeer.Program(t, "curl", "curl"), "-s", "--unix-socket", s.socket, "http://mq/v1/backup")
	body, err := curl.StdoutPipe()
	s.check(err)
	s.check(curl.Start())
	_, err = body.Read(make([]byte, 1))
	s.check(err)
	s.check(s.broker.Shutdown(t.Context()))
	_, err = io.Copy(io.Discard, body)
	s.check(err)
	if err := curl.Wait(); curl.ProcessState.ExitCode() != 18 {
		t.Errorf("curl ends with %v", err)
	}
}

func TestChangeOutlastsItsCaller(t *testing.T) {
	t.Parallel()
	s := newFullSite(t, onSocket, func(*adminserver.Timeouts) {})
	s.check(s.send(plain("POST /v1/purge?client=c")).Close())
	_, err := s.log.Await("purged.*client=c", 1)
	s.check(err)
	wantBody(t, s.get("POST /v1/purge?client=c&dry_run=true"), `{"dropped":0,"in_flight":0}`)
}
