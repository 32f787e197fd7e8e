//go:build unix

package cmd_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/mq/internal/testpeer"
)

// A pipeline is one recipe of docs/pipelines.md, set up in a folder. Its commands come from the page.
type pipeline struct {
	t   *testing.T
	dir string
	env []string
	// These are the recipe's commands. Only worker is in every recipe.
	create, worker, dropRepeats string
	// rows returns what has been loaded.
	rows func() []row
}

type row struct{ Topic, Payload string }

var recipeStep = regexp.MustCompile("(?s)(Create the table|Save this as `([^`]+)`|Start the worker|add an index):\n\n```\\w+\n(.*?)```")

// readRecipe reads the section with this heading, and saves its files.
func readRecipe(t *testing.T, heading string) *pipeline {
	t.Helper()
	_, section, _ := strings.Cut(mustRead(t, "../docs/pipelines.md"), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	p := &pipeline{t: t, dir: t.TempDir(), env: os.Environ()}
	steps := recipeStep.FindAllStringSubmatch(section, -1)
	if len(steps) == 0 || 2*len(steps) != strings.Count(section, "```") {
		t.Fatalf("the section %q has blocks that are no known step, or has none", heading)
	}
	commands := map[string]*string{"Create the table": &p.create, "Start the worker": &p.worker, "add an index": &p.dropRepeats}
	for _, step := range steps {
		if name := step[2]; name != "" {
			mustWrite(t, filepath.Join(p.dir, name), step[3])
		} else {
			*commands[step[1]] = step[3]
		}
	}
	return p
}

func (p *pipeline) command(line string) *exec.Cmd {
	command := exec.Command("sh", "-c", line)
	command.Dir, command.Env = p.dir, p.env
	return command
}

func (p *pipeline) run(line string) (stdout string) {
	p.t.Helper()
	process := testpeer.Start(p.t, p.command(line))
	wantExit(p.t, process, 0)
	return process.Stdout.String()
}

// useBroker leads the worker to a broker.
func (p *pipeline) useBroker(port string) { p.env = append(p.env, "MQ_URL=mqtt://127.0.0.1:"+port) }

// workerWith returns the recipe's worker, with more flags. They replace any of the same name.
func (p *pipeline) workerWith(flags string) *exec.Cmd {
	return p.command("exec " + strings.Replace(p.worker, " -- ", " "+flags+" -- ", 1))
}

// query returns a function that runs a command, and makes a row of each line that it prints.
func (p *pipeline) query(line string, parse func(t *testing.T, line string) row) func() []row {
	return func() (rows []row) {
		for line := range strings.Lines(p.run(line)) {
			rows = append(rows, parse(p.t, strings.TrimSuffix(line, "\n")))
		}
		return rows
	}
}

// hexRow reads a topic and a payload in hexadecimal, with a bar between them.
func hexRow(t *testing.T, line string) row {
	var fields []string
	for field := range strings.SplitSeq(line, "|") {
		text, err := hex.DecodeString(field)
		if err != nil {
			t.Fatal(err)
		}
		fields = append(fields, string(text))
	}
	return row{fields[0], fields[1]}
}

// jsonRow reads a topic as a JSON string without its quotes, a tab, and a line of mq sub --json with that topic.
func jsonRow(t *testing.T, line string) row {
	key, value, _ := strings.Cut(line, "\t")
	var topic string
	var m struct {
		row
		Binary []byte `json:"payload_base64"`
	}
	if json.Unmarshal([]byte(`"`+key+`"`), &topic) != nil || json.Unmarshal([]byte(value), &m) != nil || topic != m.Topic {
		t.Fatalf("this is not a message with its topic: %.300q", line)
	}
	return row{m.Topic, m.Payload + string(m.Binary)}
}

func sqlitePipeline(t *testing.T) *pipeline {
	testpeer.Program(t, "sqlite3", "sqlite3")
	p := readRecipe(t, "SQLite")
	p.rows = p.query(`sqlite3 -tabs messages.db '.timeout 10000' `+
		`'SELECT substr(quoted, 2, length(quoted) - 2), line FROM (SELECT json_quote(topic) AS quoted, line FROM messages)'`, jsonRow)
	return p
}

func pythonPipeline(t *testing.T) *pipeline {
	testpeer.Program(t, "sqlite3", "sqlite3")
	testpeer.Program(t, "python3", "python3")
	p := readRecipe(t, "Your own loader")
	p.rows = p.query(`sqlite3 messages.db 'SELECT hex(topic), hex(payload) FROM messages'`, hexRow)
	return p
}

func postgresPipeline(t *testing.T) *pipeline {
	p := readRecipe(t, "PostgreSQL")
	p.env = append(p.env, testpeer.StartPostgres(t)...)
	p.rows = p.query(`psql -XAt -c "SELECT encode(convert_to(topic, 'UTF8'), 'hex'), encode(payload, 'hex') FROM messages"`, hexRow)
	return p
}

func kafkaPipeline(t *testing.T, kafka testpeer.MockKafka) *pipeline {
	p := readRecipe(t, "Kafka")
	p.env = append(p.env, "KAFKA="+kafka.Address)
	p.rows = p.query(`kcat -C -b "$KAFKA" -t mqtt -e -q -f '%k\t%s\n'`, jsonRow)
	return p
}

// hostileRows would each break a loader that interprets its input.
func hostileRows() (rows []row) {
	texts := []string{
		`'); DROP TABLE messages; --`, `"`, `"a","b`, `\`, `\\`, `\"`, `\.`, "\n\\.\n", `\N`, `\u0000`, `\\u0000`, `\000`, `\x41`,
		"a\nb\r\n", "\t|,;", "\x01\x02\x1e\x1f\x7f", "é\u2028😀", `","topic":"x`, "$(false) `false` :name %s &", ".quit", " ",
	}
	for i, text := range texts {
		rows = append(rows, row{fmt.Sprint("sensors/", i), text}, row{"sensors/" + text, "x"})
	}
	for _, payload := range []string{"", "\x00", "a\x00b", "a\x00c", "\\\x00", "\xff", "/w==", "\xc3(\x00\n", strings.Repeat("\\\x00é", 20_000)} {
		rows = append(rows, row{"sensors/payloads", payload})
	}
	return rows
}

// load publishes the rows once the worker has subscribed, and returns the worker.
func (p *pipeline) load(rows []row, flags string) *testpeer.Process {
	p.t.Helper()
	var lines strings.Builder
	for _, r := range rows {
		line, _ := json.Marshal(map[string]any{"topic": r.Topic, "qos": 1, "payload_base64": []byte(r.Payload)})
		fmt.Fprintf(&lines, "%s\n", line)
	}
	mustWrite(p.t, filepath.Join(p.dir, "input"), lines.String())
	return testpeer.Start(p.t, p.workerWith("--on-ready 'mq pub --json <input' "+flags))
}

func (p *pipeline) wantRows(want []row) {
	p.t.Helper()
	sorted := func(rows []row) []row {
		return slices.SortedFunc(slices.Values(rows), func(a, b row) int {
			return strings.Compare(a.Topic+"\x00"+a.Payload, b.Topic+"\x00"+b.Payload)
		})
	}
	if diff := cmp.Diff(sorted(want), sorted(p.rows())); diff != "" {
		p.t.Errorf("the rows differ:\n%.3000s", diff)
	}
}

func TestDatabaseRecipes(t *testing.T) {
	t.Parallel()
	for name, newPipeline := range map[string]func(*testing.T) *pipeline{
		"SQLite": sqlitePipeline, "PostgreSQL": postgresPipeline, "Python": pythonPipeline,
	} {
		inParallel(t, name, func(t *testing.T) {
			p := newPipeline(t)
			p.useBroker(startServe(t).port)
			rows := hostileRows()

			// With no table the load fails, and the messages stay for the next worker.
			wantFailure(t, p.load(rows, "--retries 0"), "not acknowledged")
			p.run(p.create)
			p.run(p.dropRepeats)
			wantExit(t, p.load(nil, fmt.Sprint("--on-ready true -C ", len(rows))), 0)
			p.wantRows(rows)

			// Repeats are dropped, and do not take a new message with them.
			rows = append(rows, row{"sensors/new", "x"})
			wantExit(t, p.load(rows, fmt.Sprint("-C ", len(rows))), 0)
			p.wantRows(rows)
		})
	}
}

func TestPostgresRecipeSetsAsideWhatTheTableRefuses(t *testing.T) {
	t.Parallel()
	p := postgresPipeline(t)
	p.useBroker(startServe(t).port)
	p.run(p.create)
	p.run(`psql -c "ALTER TABLE messages ADD CHECK (payload <> 'bad')"`)
	rows := []row{{"sensors/a", "1"}, {"sensors/a", "1"}, {"sensors/b", "bad"}, {"sensors/a", "2"}}
	worker := p.load(rows, "-C 4 --retries 0 --dead-letter dead")
	wantExit(t, worker, 0)
	await(t, &worker.Stderr, `the job for "sensors/b" failed.*went to "dead"`, 1)
	p.wantRows(slices.Delete(rows, 2, 3))
}

func TestKafkaRecipe(t *testing.T) {
	t.Parallel()
	kafka := testpeer.StartMockKafka(t)
	p := kafkaPipeline(t, kafka)
	p.useBroker(startServe(t).port)
	rows := hostileRows()
	wantExit(t, p.load(rows, fmt.Sprint("-C ", len(rows))), 0)
	p.wantRows(rows)

	tooLarge := []row{{"sensors/large", strings.Repeat("x", 1<<20)}}
	wantFailure(t, p.load(tooLarge, "-C 1 --retries 0"), "(?s)too large.*not acknowledged")
}

func TestKafkaRecipeFailsUnlessEveryRecordIsConfirmed(t *testing.T) {
	t.Parallel()
	kafka := testpeer.StartMockKafka(t)
	p := kafkaPipeline(t, kafka)
	p.useBroker(startServe(t).port)
	kafka.Signal(syscall.SIGSTOP)
	// SIGTERM reaches kcat alone, while it waits for the stopped broker.
	p.wrap("kcat", `exec timeout --foreground --preserve-status 1 "$real" "$@"`)
	wantFailure(t, p.load([]row{{"sensors/a", "1"}}, "-C 1 --retries 0"), "not acknowledged")
}

// wrap puts a script before a program on the PATH. In it, $real is that program.
func (p *pipeline) wrap(program, script string) {
	p.t.Helper()
	folder := p.t.TempDir()
	text := fmt.Sprintf("#!/bin/sh\nreal='%s'\n%s\n", testpeer.Program(p.t, program, program), script)
	// Another process writes it, since a file that this one had open during a fork could not be run yet.
	run(p.t, text, "sh", "-c", `cat >"$0" && chmod 755 "$0"`, filepath.Join(folder, program))
	p.env = append(p.env, "PATH="+folder+":"+os.Getenv("PATH"))
}
