package cmd_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"example.com/mq/internal/testpeer"
)

// One browser visits the page under each name in turn, since it is slow to start.
func TestBrowser(t *testing.T) {
	t.Parallel()
	bundle := testpeer.MQTTJS(t)
	mux := http.NewServeMux()
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	origin := func(host string) string {
		return "http://" + net.JoinHostPort(host, strconv.Itoa(site.Listener.Addr().(*net.TCPAddr).Port))
	}
	b := serveOn(t, "ws://127.0.0.1:0", "--allow-origin", origin("allowed.test"))

	visits := []struct{ page, broker, want string }{
		{"127.0.0.1", "127.0.0.1", "shared 2+2"},
		{"allowed.test", "127.0.0.1", "shared 2+2"},
		{"foreign.test", "127.0.0.1", "refused"},
		{"rebound.test", "rebound.test", "refused"}, // its origin agrees with the Host header
	}
	pages := make(chan string, len(visits))
	for _, v := range visits {
		pages <- fmt.Sprintf("%s/?broker=ws://%s:%s", origin(v.page), v.broker, b.port)
	}
	close(pages)
	var results testpeer.Log
	mux.Handle("/", http.FileServer(http.Dir("testdata/browser")))
	mux.HandleFunc("/mqtt.js", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, bundle) })
	mux.HandleFunc("/result", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(&results, r.FormValue("result"))
		if next, more := <-pages; more {
			http.Redirect(w, r, next, http.StatusSeeOther)
		}
	})

	browser := testpeer.Browse(t, <-pages)
	for i, v := range visits {
		got, err := results.Await(`(.*)\n`, i+1)
		if err != nil {
			t.Fatalf("%v\nChromium says:\n%s\nmq serve says:\n%s", err, &browser.Stderr, b.log)
		}
		if got[1] != v.want {
			t.Errorf("a page from %s: got %q, want %q", v.page, got[1], v.want)
		} else if v.want == "refused" { // It must be the broker that refused, and not the browser.
			await(t, b.log, "origin is not allowed.*"+origin(v.page), 1)
		}
	}
}
