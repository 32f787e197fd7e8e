package passwords_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/mq/internal/access/passwords"
	"example.com/mq/internal/testpeer"
	"example.com/mq/internal/text/textfile"
)

// Each is of the password "s3cret". The first two are mosquitto_passwd 2.0.11's. The third has
// 2.1's salt of 64 bytes and is from Python's hashlib, and the last is from the reference argon2.
const (
	oldHash    = "$6$V9j+3/182pDGUlfM$hmv80Cd219G6Pun7Vt1MIslY24MxzreQi4HYuZyZggbLW+CPh17S9lZ6dpwSiDyDgfg6wObIjc34LmX80czVLw=="
	usualHash  = "$7$101$om+I2a786+UPGgyg$5+7p0aDTy0dfRbQSVgSFsKqvK5HZPEEyyzxNJvXx8AHMOX4pUx/Jmyruw8rud2nXOZ3Fa1q4GYWrnkTRg9CA4w=="
	longHash   = "$7$1000$VinWBrVJCPXhl/AoI7Hx+9GZNR5HurCG/DOAyXHYz247/rjlc2ck/Aoc/y1vXoospD8KqLPiYykwgWnBlK9ksg==$rKVo4zSKZtZVePB6KNjpgQuXNBSCPxm6Fr8vk7lM4VEE5neSqYXNJjWj++nU1L5l1RxLLfZye5Kp7r43pSp4mw=="
	argon2Hash = "$argon2id$v=19$m=64,t=2,p=1$c2l4dGVlbi1ieXRlLXNhbHQ$GFVTcshDGVfSzaPO6GAhIAdM/ryKFw6Qfz3/FW99z3Nxmc8QWFP+E5W5fVDxAg4AUX0kHLcn17NWdiySXrO6nQ"
)

func parse(text string) (*passwords.Passwords, error) {
	file, err := textfile.From("passwords", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return passwords.Parse(file)
}

func mustParse(t testing.TB, text string) *passwords.Passwords {
	t.Helper()
	p, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func wantPassword(t *testing.T, p *passwords.Passwords, user, password string) {
	t.Helper()
	if err := p.Check(t.Context(), user, []byte(password)); err != nil {
		t.Errorf("%s: %v", user, err)
	}
	for _, wrong := range [][]byte{nil, {}, []byte(password + " "), []byte(password[1:])} {
		if err := p.Check(t.Context(), user, wrong); !errors.Is(err, passwords.ErrRefused) {
			t.Errorf("%s with %q: %v", user, wrong, err)
		}
	}
	// An unknown name borrows a user's hash, and must not get in by it.
	if err := p.Check(t.Context(), user+"2", []byte(password)); !errors.Is(err, passwords.ErrRefused) {
		t.Errorf("an unknown user: %v", err)
	}
}

func TestEveryHashInAFileAsPeopleSaveIt(t *testing.T) {
	p := mustParse(t, "\ufeffold:"+oldHash+"\r\n\r\n  # note: this\r\n two words : "+usualHash+"\t\r\n"+
		"long:"+longHash+"\n\ufeffargon:"+argon2Hash)
	for _, user := range []string{"old", "two words", "long", "argon"} {
		wantPassword(t, p, user, "s3cret")
	}
}

func TestFilesOfMosquittoPasswd(t *testing.T) {
	program := testpeer.Program(t, "mosquitto_passwd", "mosquitto")
	path := filepath.Join(t.TempDir(), "passwords")
	for _, args := range [][]string{
		{"-c", "-b", path, "a", "pä:ss $7$"},
		{"-H", "sha512", "-b", path, "b", "two"},
		{"-I", "7", "-b", path, "c", "three"},
	} {
		if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	p, err := passwords.Read(path)
	if err != nil {
		t.Fatal(err)
	}
	for user, password := range map[string]string{"a": "pä:ss $7$", "b": "two", "c": "three"} {
		wantPassword(t, p, user, password)
	}
}

var badLines = map[string]string{
	"bob:hunter2":                            "not hashed",
	"bob:$hunter2":                           "not hashed",
	"bob hunter2":                            "USER:HASH",
	"hunter2:":                               "USER:HASH",
	":" + usualHash:                          "name is empty",
	"b\x1bob:" + usualHash:                   "control character",
	"alice:" + oldHash:                       "on line 1 too",
	"bob:$2y$05$hunter2":                     "not one of mosquitto's",
	"bob:$7$hunter2":                         "damaged",
	"bob:" + usualHash[:60]:                  "damaged",
	"bob:" + usualHash + " # hunter2":        "damaged",
	"bob:$6$salt$" + strings.Repeat("a", 86): "damaged", // crypt(3)
	"bob:" + strings.Replace(usualHash, "$101$", "$0$", 1):          "iterations",
	"bob:" + strings.Replace(usualHash, "$101$", "$2000000000$", 1): "iterations",
	"bob:" + strings.Replace(argon2Hash, "m=64", "m=4194304", 1):    "memory",
	"bob:" + strings.Replace(argon2Hash, "t=2", "t=0", 1):           "passes",
	"bob:" + strings.Replace(argon2Hash, "p=1", "p=256", 1):         "lanes",
	"bob:" + strings.Replace(argon2Hash, "v=19", "v=16", 1):         "damaged",
}

func TestBadLineIsNamedAndNotShown(t *testing.T) {
	for line, want := range badLines {
		_, err := parse("alice:" + usualHash + "\n\n" + line + "\n")
		got := fmt.Sprint(err)
		if !strings.HasPrefix(got, "passwords, line 3: ") || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: %v, want %q", line, err, want)
		}
	}
	if _, err := parse(strings.Repeat("#\n", textfile.MaxSize)); err == nil || !strings.Contains(err.Error(), "8 MiB") {
		t.Errorf("a large file: %v", err)
	}
}

func TestCheckEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	p := mustParse(t, "a:"+usualHash)
	// However many checks are cancelled, none may keep a later one from running.
	for range 200 {
		if err := p.Check(ctx, "a", []byte("s3cret")); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
	}
	wantPassword(t, p, "a", "s3cret")
}

func TestRevoked(t *testing.T) {
	before := mustParse(t, "same:"+usualHash+"\nchanged:"+usualHash+"\ngone:"+usualHash)
	after := mustParse(t, "new:"+oldHash+"\nchanged:"+oldHash+"\nsame : "+usualHash)
	if got := before.Revoked(after); !slices.Equal(got, []string{"changed", "gone"}) {
		t.Errorf("revoked %q", got)
	}
}

var quick = passwords.Method{Algorithm: passwords.PBKDF2, Iterations: 1}

func TestRewriteKeepsAllElse(t *testing.T) {
	folder := t.TempDir()
	path, link := filepath.Join(folder, "real"), filepath.Join(folder, "link")
	const others = "# the plant\r\n\r\nalice : " + oldHash + "\r\n"
	if err := os.WriteFile(path, []byte(others+"bob:"+usualHash+"\r\n# end"), 0o640); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("real", link); err != nil {
		t.Skip(err)
	}
	before, _ := os.Stat(path)
	setBob := func(d *passwords.Draft) error { return d.Set("bob", []byte("new one"), quick) }
	if err := passwords.Rewrite(link, false, setBob); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	after, _ := os.Stat(path)
	target, _ := os.Readlink(link)
	entries, _ := os.ReadDir(folder)
	if !strings.HasPrefix(string(text), others+"bob:$7$1$") || !strings.HasSuffix(string(text), "\r\n# end\r\n") {
		t.Errorf("the text is %q", text)
	}
	if after.Mode() != before.Mode() {
		t.Errorf("the mode is %v, and was %v", after.Mode(), before.Mode())
	}
	if target != "real" || len(entries) != 2 {
		t.Errorf("the link leads to %q, and the folder has %v", target, entries)
	}
	wantPassword(t, mustParse(t, string(text)), "bob", "new one")
}

// FuzzPasswords checks that a file is either refused with a line number, or survives an edit.
func FuzzPasswords(f *testing.F) {
	f.Add("\ufeff# c\r\na:" + oldHash + "\r\n\nb : " + usualHash + "\nc:" + longHash + "\nd:" + argon2Hash)
	for line := range badLines {
		f.Add(line)
	}
	costly := regexp.MustCompile(`[$=]\+?\d{4,}[$,]`)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := textfile.From("passwords", strings.NewReader(text))
		if err != nil {
			return
		}
		before, err := passwords.Parse(file)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "passwords, line ") {
				t.Fatal(err)
			}
			return
		}
		if !costly.MatchString(file.Text) && before.Check(t.Context(), "a", []byte("not the password")) == nil {
			t.Fatal("a wrong password got in")
		}
		draft := passwords.NewDraft(file)
		if err := draft.Set("a", []byte("new"), quick); err != nil {
			t.Fatal(err)
		}
		after := mustParse(t, draft.String())
		revoked := before.Revoked(after)
		if after.Len()+len(revoked) != before.Len()+1 || len(revoked) > 0 && !slices.Equal(revoked, []string{"a"}) {
			t.Fatalf("%d users became %d, with %q revoked", before.Len(), after.Len(), revoked)
		}
		if err := after.Check(t.Context(), "a", []byte("new")); err != nil {
			t.Fatal(err)
		}
	})
}

func BenchmarkDefaultHash(b *testing.B) {
	draft := passwords.NewDraft(&textfile.File{})
	method := passwords.Method{Algorithm: passwords.PBKDF2, Iterations: passwords.DefaultIterations}
	if err := draft.Set("a", []byte("s3cret"), method); err != nil {
		b.Fatal(err)
	}
	p := mustParse(b, draft.String())
	for b.Loop() {
		if err := p.Check(b.Context(), "a", []byte("s3cret")); err != nil {
			b.Fatal(err)
		}
	}
}
