package cmd_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

func TestRefusalSaysWhereCredentialsCameFrom(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	passwords := filepath.Join(folder, "passwords")
	acl := filepath.Join(folder, "acl")
	run(t, "", "mq", "passwd", "-c", "-b", passwords, "ann", "s3cret@")
	mustWrite(t, acl, "user ann\ntopic open/#\n")
	mustWrite(t, filepath.Join(folder, "mosquitto_pub"), "# the old account\n-u s3cret-name\n-P s3cret\n")
	g, gatewayAddress := startGateway(t)
	g.status.Store(http.StatusForbidden)
	port := startServe(t, "--password-file", passwords, "--acl-file", acl).port
	fill := strings.NewReplacer("HOST", "127.0.0.1:"+port, "ADDRESS", "-h 127.0.0.1 -p "+port, "FOLDER", folder,
		"GATEWAY", gatewayAddress,
		"LINK", filepath.Join(links, "mosquitto_pub"))
	const url, pub = "MQ_URL=mqtt://ann:s3cret%40@HOST ", "mq pub -q 1 -t t -n "
	for _, tc := range []struct{ env, line, want string }{
		{
			url + "MQ_USERNAME=s3cret-name", pub,
			"the user name came from MQ_USERNAME, which overrides MQ_URL; the password came from MQ_URL\n",
		},
		{
			url + "MQ_PASSWORD=s3cret", "mq sub t -V 311",
			"the user name came from MQ_URL; the password came from MQ_PASSWORD, which overrides MQ_URL\n",
		},
		{url + "MQ_USERNAME=bob", "mq work t -- true", "came from MQ_USERNAME"},
		{url + "MQ_USERNAME=bob", "mq rr -e r t m", "came from MQ_USERNAME"},
		{url + "MQ_USERNAME=bob", "mq tree", "came from MQ_USERNAME"},
		{url + "MQ_USERNAME=bob", "mq probe", "came from MQ_USERNAME"},
		{url + "MQ_USERNAME=bob", "mq bench pipe", "came from MQ_USERNAME"},
		{url, pub, `(?s)refused the publish .* the user name and password came from MQ_URL`},
		{url, "mq sub t -V 311", `(?s)refused the subscription .* the user name and password came from MQ_URL`},
		{url, pub + "--pw=", "the password came from -P and is empty, which overrides MQ_URL"},
		{"MQ_URL=mqtt://ann:s3cret@elsewhere.test", pub + "ADDRESS", "no user name .*\n.*the credentials in MQ_URL were not sent"},
		{"", pub + "ADDRESS", "no user name or password was given"},
		{"", pub + "ADDRESS -u ann", "the user name came from -u; no password was given"},
		{
			"MQ_PASSWORD=s3cret", pub + "--brokers unix://FOLDER/none,mqtt://ann@HOST",
			"came from --brokers; the password came from MQ_PASSWORD\n",
		},
		{"", "mq pub -n -L mqtt://ann:s3cret%40@HOST/t", "password came from -L\n.*-L does not decode"},
		{"", "mq pub -n -V 311 -L mqtt://a%6En:s3cret@@HOST/t", "-L does not decode"},
		{"", "mq pub -n -L mqtt://ann:s3cret@HOST/t", "password came from -L\n.*check the credentials"},
		{
			"XDG_CONFIG_HOME=FOLDER", "LINK ADDRESS -t t -n",
			`from -u \(.*mosquitto_pub, line 2\); the password came from -P \(.*mosquitto_pub, line 3\)`,
		},
		{"", pub + "ADDRESS -o FOLDER/mosquitto_pub -u bob", `from -u; the password came from -P \(.*line 3\)`},
		{
			"MQ_URL=ws://GATEWAY/?sig=s3cret", pub + "--ws-header X:s3cret",
			"the query of MQ_URL and the headers of --ws-header; .* expired\n$",
		},
		{"MQ_URL=ws://ann:s3cret@GATEWAY", pub, "the request had no credentials"},
	} {
		inParallel(t, tc.env+" "+tc.line, func(t *testing.T) {
			fields := func(text string) []string { return strings.Fields(fill.Replace(text)) }
			p := startWithEnv(t, fields(tc.env), fields(tc.line)...)
			if status := p.Wait(); status < 4 {
				t.Errorf("exit status %d", status)
			}
			await(t, &p.Stderr, tc.want, 1)
			wantNoSecret(t, "stderr", &p.Stderr)
			if said := p.Stderr.String(); strings.Contains(said, "check -u and -P") && !strings.Contains(tc.want, "no user name") {
				t.Errorf("it blames flags that were not given:\n%s", said)
			}
		})
	}
}
