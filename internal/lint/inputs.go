package lint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/text/lines"
	"example.com/mq/internal/text/textfile"
)

// A Type is a kind of input.
type Type string

// Types lists the values of --type.
var Types = []Type{"list", "plan", "shell", "acl", "asyncapi", "artemis"}

var readers = map[Type]func(*checker, *textfile.File) error{
	"list": (*checker).checkList, "plan": (*checker).checkPlan, "shell": (*checker).checkShell,
	"acl": (*checker).checkACL, "asyncapi": (*checker).checkAsyncAPI, "artemis": (*checker).checkArtemis,
}

// errOtherKind is a reader's word that a file is not what its name or a key
// suggested. For a file that was found in a folder, that is no error.
var errOtherKind = errors.New("does not look like")

func otherKind(file *textfile.File, what string) error {
	return fmt.Errorf("%s %w %s", file.Path, errOtherKind, what)
}

var skippedFolders = []string{".git", "node_modules", "vendor"}

type input struct {
	file    *textfile.File
	kind    Type
	guessed bool // it was found in a folder
}

func (o *Options) inputs(yield func(input, error) bool) {
	for _, name := range o.Paths {
		if info, err := os.Stat(name); name != "-" && err == nil && info.IsDir() {
			o.walk(name, yield)
		} else {
			yield(o.open(name))
		}
	}
}

func (o *Options) open(name string) (in input, err error) {
	if in.kind = o.Type; name == "-" {
		if in.kind == "" {
			in.kind = "list"
		}
		in.file, err = textfile.From(name, o.Stdin)
		return in, err
	}
	if in.file, err = textfile.Read(name); err == nil && in.kind == "" {
		if in.kind = detect(name, func(int) string { return in.file.Text }); in.kind == "" {
			err = fmt.Errorf("cannot tell what %s holds; say so with --type", name)
		}
	}
	return in, err
}

func (o *Options) walk(folder string, yield func(input, error) bool) {
	// With the separator, a folder that is a link is followed.
	root := folder + string(filepath.Separator)
	_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			yield(input{}, err)
		case entry.IsDir() && name != root && slices.Contains(skippedFolders, entry.Name()):
			return filepath.SkipDir
		case entry.Type().IsRegular():
			if kind := detect(name, func(n int) string { return peek(name, n) }); kind != "" && (o.Type == "" || o.Type == kind) {
				file, err := textfile.Read(name)
				yield(input{file, kind, true}, err)
			}
		}
		return nil
	})
}

// peek returns the start of a file. One that cannot be read is of no known type.
func peek(name string, n int) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(lines.Text(io.LimitReader(file, int64(n))))
	return string(start)
}

// detect goes by the name and then, only if it must, by the start of the content.
func detect(name string, start func(bytes int) string) Type {
	base := strings.ToLower(filepath.Base(name))
	switch extension := filepath.Ext(base); {
	case extension == ".topics":
		return "list"
	case strings.HasSuffix("."+base, ".mq.yaml") || strings.HasSuffix("."+base, ".mq.yml"):
		return "plan"
	case extension == ".sh" || extension == ".bash":
		return "shell"
	case extension == ".acl" || base == "acl" || base == "aclfile":
		return "acl"
	case extension == ".yaml" || extension == ".yml" || extension == ".json":
		switch text := start(textfile.MaxSize); {
		case mentionsKey(text, "artemis_roles"):
			return "artemis"
		case mentionsKey(text, "asyncapi"):
			return "asyncapi"
		}
	case isShellScript(start(256)):
		return "shell"
	}
	return ""
}

func mentionsKey(text, key string) bool {
	for found := true; found; {
		if _, text, found = strings.Cut(text, key); strings.HasPrefix(strings.TrimLeft(text, "\"' \t"), ":") {
			return true
		}
	}
	return false
}

func isShellScript(start string) bool {
	first, _, _ := strings.Cut(start, "\n")
	interpreter, found := strings.CutPrefix(first, "#!")
	return found && slices.ContainsFunc(strings.Fields(interpreter), func(word string) bool {
		return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "bashio"}, path.Base(word))
	})
}
