package lint

import (
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/aclfile"
	"example.com/mq/internal/lint/reader/artemisroles"
	"example.com/mq/internal/lint/reader/asyncapi"
	"example.com/mq/internal/lint/reader/awspolicy"
	"example.com/mq/internal/lint/reader/compose"
	"example.com/mq/internal/lint/reader/dockerfile"
	"example.com/mq/internal/lint/reader/esphome"
	"example.com/mq/internal/lint/reader/gosource"
	"example.com/mq/internal/lint/reader/homeassistant"
	"example.com/mq/internal/lint/reader/kubernetes"
	"example.com/mq/internal/lint/reader/list"
	"example.com/mq/internal/lint/reader/makefile"
	"example.com/mq/internal/lint/reader/markdown"
	"example.com/mq/internal/lint/reader/mosquitto"
	"example.com/mq/internal/lint/reader/nodered"
	"example.com/mq/internal/lint/reader/openhab"
	"example.com/mq/internal/lint/reader/planfile"
	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/lint/reader/source"
	"example.com/mq/internal/lint/reader/systemd"
	"example.com/mq/internal/lint/reader/telegraf"
	"example.com/mq/internal/lint/reader/workflow"
)

// Readers lists every reader, in the order of the help. Where several match a file the
// last one gets it, so a reader for a special case goes after the general one.
var Readers = []*reader.Reader{
	list.Reader,
	planfile.Reader,
	dockerfile.Reader,
	makefile.Reader,
	systemd.Reader,
	kubernetes.Reader,
	compose.Reader,
	workflow.Reader,
	markdown.Reader,
	shell.Reader,
	source.Python,
	source.JavaScript,
	source.C,
	source.Java,
	source.Kotlin,
	source.CSharp,
	source.Rust,
	aclfile.Reader,
	mosquitto.Reader,
	gosource.Reader,
	telegraf.Reader,
	awspolicy.Reader,
	homeassistant.Reader,
	esphome.Reader,
	openhab.Reader,
	nodered.Reader,
	asyncapi.Reader,
	artemisroles.Reader,
}

// stdinReader reads standard input when no type is given.
var stdinReader = list.Reader

// Types returns the name of every reader.
func Types() []string {
	names := make([]string, len(Readers))
	for i, r := range Readers {
		names[i] = r.Name
	}
	return names
}

// readerNamed returns the reader with a name, or nil.
func readerNamed(name string) *reader.Reader {
	for _, r := range Readers {
		if r.Name == name {
			return r
		}
	}
	return nil
}
