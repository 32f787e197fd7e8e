package schema_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"example.com/mq/internal/payload/codec/protobuf"
	"example.com/mq/internal/payload/codec/protobuf/schema"
	"example.com/mq/internal/testpeer"
)

const three = `syntax = "proto3"; `

// inFolder works in a new folder with the files of a txtar archive. A ~ stands for the syntax statement of proto3.
func inFolder(t *testing.T, archive string) {
	t.Helper()
	folder := t.TempDir()
	err := txtar.Write(txtar.Parse([]byte(strings.ReplaceAll(archive, "~", three))), folder)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(folder)
}

// describe returns a message's name, and the types of its fields. For an error it returns the text.
func describe(path, name string, importPaths ...string) string {
	set, err := schema.Load(path, importPaths)
	if err != nil {
		return err.Error()
	}
	m, err := set.Choose(name)
	if err != nil {
		return err.Error()
	}
	parts := []string{m.FullName}
	for _, f := range m.Fields {
		switch {
		case f.Message != nil:
			parts = append(parts, f.Message.FullName)
		case f.Enum != nil:
			parts = append(parts, f.Enum.FullName)
		default:
			parts = append(parts, f.Kind.String())
		}
	}
	return "<" + strings.Join(parts, " ") + ">"
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(filepath.ToSlash(got), want) {
		t.Errorf("\n got %.400s\nwant %s", got, want)
	}
}

func TestWhereImportsAreFound(t *testing.T) {
	inFolder(t, `
-- repo/api/v1/status.proto --
~ import "beside.proto"; import "api/v1/beside.proto"; import "status.proto"; import "vendor/lib.proto"; import "flat/copied.proto";
import "google/protobuf/timestamp.proto"; import weak "google/api/annotations.proto";
message M { Beside a = 1; Outer b = 2; Public c = 3; Copied d = 4; google.protobuf.Timestamp e = 5; }
message Needs { M m = 1; google.api.Http http = 2; }
-- repo/api/v1/beside.proto --
~ import "api/v1/status.proto"; message Beside {}
-- repo/api/v1/copied.proto --
~ message Copied {}
-- repo/status.proto --
~ message Outer {}
-- vendor/lib.proto --
~ import public "public.proto";
-- vendor/public.proto --
~ import "google/protobuf/descriptor.proto"; extend google.protobuf.FieldOptions { int32 unit = 5000; } message Public {}
-- include/google/api/annotations.proto --
~ package google.api; message Http {}
`)
	const path = "repo/api/v1/status.proto"
	expect(t, describe(path, "M"), "<M Beside Outer Public Copied google.protobuf.Timestamp>")
	expect(t, describe(path, "Needs"), `status.proto, line 4: http needs the type "google.api.Http", which is not defined; `+
		`mq cannot find the import "google/api/annotations.proto", so name the folder that it is below with --schema-path`)
	expect(t, describe(path, "Needs", "include"), "<Needs M google.api.Http>")
	expect(t, describe(path, "M", "nowhere"), `--schema-path "nowhere" is not a folder`)
	expect(t, describe("none.proto", ""), "cannot read the schema: open none.proto")
	t.Chdir("repo/api/v1")
	expect(t, describe("status.proto", "M"), "<M Beside Outer Public")
}

func TestScopes(t *testing.T) {
	inFolder(t, `
-- a.proto --
~ package p.q; import "b.proto"; import "copy.proto";
message T {}
message M { message T {} T inner = 1; q.T own = 2; .p.T outer = 3; U visible = 4; google.protobuf.Duration d = 5; }
-- b.proto --
~ package p; import "hidden.proto"; message T {} enum U { A = 0; }
-- hidden.proto --
~ package p.q; message U {} message Hidden {}
-- copy.proto --
~ package google.protobuf; message Duration { string other = 9; }
-- bad.proto --
~ import "b.proto"; message M { p.q.Hidden h = 1; }
`)
	expect(t, describe("a.proto", "M"), "<p.q.M p.q.M.T p.q.T p.T p.U google.protobuf.Duration>")
	expect(t, describe("a.proto", "Duration"), "<google.protobuf.Duration int64 int32>")
	expect(t, describe("bad.proto", ""), `import "hidden.proto", which has it`)
}

func TestChoosingAMessage(t *testing.T) {
	inFolder(t, `
-- one.proto --
~ import "many.proto"; message Only { message Inner {} map<int32, bool> m = 1; }
-- many.proto --
~ package p; message Reading { message Id {} } message Type { message Id {} }
-- none.proto --
~ enum E { A = 0; }
`)
	expect(t, describe("one.proto", ""), "<Only ")
	expect(t, describe("none.proto", ""), "none.proto defines no message")
	for name, want := range map[string]string{
		"p.Reading":  "<p.Reading>",
		".p.Reading": "<p.Reading>",
		"Type":       "<p.Type>",
		"Type.Id":    "<p.Type.Id>",
		"":           "many.proto has 2 messages; choose with --schema-type: p.Reading or p.Type",
		"Id":         "is called Id; choose p.Reading.Id or p.Type.Id",
		"readnig":    `many.proto has no message "readnig" (the nearest is p.Reading); choose p.Reading or p.Type`,
	} {
		expect(t, describe("many.proto", name), want)
	}
}

func TestDescriptorSets(t *testing.T) {
	protoc := testpeer.Program(t, "protoc", "protobuf-compiler")
	inFolder(t, `
-- src/a.proto --
~ import "b.proto"; message A { C c = 1; }
-- src/b.proto --
~ import public "c.proto";
-- src/c.proto --
~ message C {}
`)
	for _, args := range []string{"-owhole.proto --include_imports --include_source_info", "-obare"} {
		output, err := exec.Command(protoc, append(strings.Fields(args), "-Isrc", "a.proto")...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	expect(t, describe("whole.proto", ""), "<A C>")
	expect(t, describe("bare", ""), `"b.proto", so name the folder that it is below with --schema-path, or make the set with protoc --include_imports`)
	expect(t, describe("bare", "", "src"), "<A C>")

	whole, _ := os.ReadFile("whole.proto")
	expect(t, describeText(t, string(whole)+string(whole)), "<A C>")
	expect(t, describeText(t, string(whole[:len(whole)-1])), "as a descriptor set: it is damaged")
}

func describeText(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "a.proto")
	err := os.WriteFile(path, []byte(text), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return describe(path, "")
}

const options = `
/* a comment */ syntax = 'proto' "3"; ; // another
option (a.b).c = { x: "}" y { z: [1, -2.5e+3] } w: < v: 1 > };
option (d) = -inf;
service S { rpc R(stream M) returns (M) { option (http) = { get: "/{id}" }; } }
message M {
  option (e) = "\d" 'f';
  reserved 2 to max;
  map map = 1 [(nanopb).max_size = 0x10, (v).string = {pattern: '^\\d{2}$'}, deprecated = true];
  message map { oneof o { option (r) = true; bool a = 1; }; };
}
`

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		options: "<M M.map>",
		"\uFEFF" + strings.ReplaceAll(options, "\n", "\r\n"):                           "<M M.map>",
		`edition = "2024"; import option "o.proto"; export message M { int32 a = 1; }`: "<M int32>",

		`edition = "2099";`:                              `editions 2023 and 2024, not "2099"`,
		`package p; syntax = "proto3";`:                  "syntax must be the first statement",
		`{"type":"record"}`:                              `a.proto, line 1: expected a statement of a .proto file, such as message, not "{"`,
		`message M { int32 a = 1; }`:                     `does not start with syntax = "proto3"`,
		`option features.enum_type = SHUT;`:              "expected OPEN or CLOSED",
		three + "message M {\n  int32 a = 1\n}":          `a.proto, line 3: expected ";", not "}"`,
		three + "message M { reserved 1 int32 a = 2; }":  `expected ";", not "int32"`,
		three + "message M { int32 a = 1;":               `expected "}", but the file ends`,
		three + "/* message M {}":                        "this comment does not end",
		three + "import \"a\n\";":                        "this string does not end",
		three + "message M { Mising a = 1; }":            `a needs the type "Mising", which is not defined; check its spelling`,
		three + "message M { int32 a = 0; }":             "the number of a must be from 1 to 536870911",
		three + "message M { bool a = 1; bool b = 1; }":  "gives the number 1 to both a and b",
		three + "message M { bool a_b=1; bool aB=2; }":   `two fields that are "aB" in JSON`,
		three + "message M { map<float, M> a = 1; }":     "a map needs an integer",
		three + "message M {} enum M { A = 0; }":         "M is already defined",
		three + "extend google.protobuf.Any {M m = 3;}":  "google.protobuf.Any cannot be extended",
		strings.Repeat("message M {", 100_000):           "more than 32 levels of nested messages",
		"package " + strings.Repeat("p.", 40) + "p;":     "more than 32 parts",
		"message " + strings.Repeat("M", 600) + "{}":     "more than 512 bytes in a full name",
		strings.Repeat("enum E {}", 200_001):             "more than 200000 definitions",
		strings.Repeat(`import "x";`, 20_001):            "more than 20000 imports",
		strings.Repeat(" ", 8<<20+1):                     "over the limit of 8 MiB",
		"option (a) = " + strings.Repeat("{", 1_000_000): `expected "}", but the file ends`,
	} {
		expect(t, describeText(t, text), want)
	}
}

func TestFilesAreLimited(t *testing.T) {
	var archive strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&archive, "-- %d.proto --\nimport public '%d.proto';\n", i, i+1)
	}
	inFolder(t, archive.String())
	expect(t, describe("0.proto", ""), "more than 1000 files")
}

// FuzzLoad checks that a codec can rely on any schema that loads, as text or as a descriptor set.
func FuzzLoad(f *testing.F) {
	folder := f.TempDir()
	path := filepath.Join(folder, "schema")
	payload, json := []byte("\x0a\x04\x08\x01\x12\x00\x08\x01"), `{"a":{"1":{}}}`
	f.Add([]byte(options), payload, json)
	f.Add([]byte(three+`import "x"; message Everything { google.protobuf.Any a = 1; } message B { map<int32, X> m = 1; }`), payload, json)
	for _, name := range []string{"two.proto", "three.proto", "editions.proto"} {
		text, err := os.ReadFile("../testdata/" + name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text, payload, json)
		set, err := exec.Command("protoc", "-I../testdata", "-o/dev/stdout", name).Output()
		if err == nil { // an old protoc has no editions
			f.Add(set, payload, json)
		}
	}
	f.Fuzz(func(t *testing.T, data, payload []byte, json string) {
		err := os.WriteFile(path, data, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		set, err := schema.Load(path, nil)
		if err != nil {
			return
		}
		for _, name := range []string{"", "Everything"} {
			if c, err := protobuf.New(set, name); err == nil {
				_, _ = c.Decode(payload)
				_, _ = c.Encode([]byte(json))
			}
		}
	})
}
