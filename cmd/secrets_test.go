package cmd_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"example.com/mq/internal/testpeer"
)

func TestNoMistakeShowsAPassword(t *testing.T) {
	t.Parallel()
	nowhere := "127.0.0.1:" + strconv.Itoa(testpeer.FreePort(t))
	url := "mqtt://ann:s3cret@" + nowhere
	check := func(variable string, args ...string) {
		t.Helper()
		p := startWithEnv(t, []string{"MQ_URL=" + variable}, append([]string{"mq"}, args...)...)
		if status, said := p.Wait(), p.Stdout.String()+p.Stderr.String(); status != 1 || strings.Contains(said, "s3cret") {
			t.Errorf("%q exits %d, with:\n%s", args, status, said)
		}
	}
	for _, line := range []string{
		"pub t x -d -P s3cret", "sub t -zPs3cret", "rr -dzP=s3cret", "work ---pw=s3cret", "pub -pw=s3cret",
		"pub -password=s3cret", "pub --password=s3cret",
		"pub -p -Ps3cret", "sub -u -P s3cret", "pub -p URL", "pub t x -h URL", "pub t x --unix URL", "pub --debug=URL",
		"pub -m x -d -L URL/t", "pub -m x -L URL",
		"pub t x --brokers URL,URL%", "pub t x --proxy URL", "pub t x --brokers unix://ann:s3cret@/nowhere", "URL", "serve URL",
		"serve --listen URL",
		"serve --metrics URL", "serve -Ps3cret", "passwd -bs3cret",
	} {
		check(url, strings.Fields(strings.ReplaceAll(line, "URL", url))...)
	}
	for _, variable := range []string{url + "x", url + "/t", "http" + url[4:], "mqtt://ann:x,s3cret%@" + nowhere} {
		check(variable, "pub", "t", "x")
	}
	options := filepath.Join(t.TempDir(), "options")
	for _, line := range []string{"-P\ts3cret", "--pw\ts3cret", "--password:s3cret", "pw s3cret", "-q 1 -P s3cret", "-zPs3cret"} {
		mustWrite(t, options, line)
		check(url, "pub", "-o", options, "t", "x")
	}
}
