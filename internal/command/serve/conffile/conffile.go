// Package conffile turns a mosquitto.conf into what mq serve is to do, and names each line that it cannot honour.
//
// A line is honoured, needs nothing, or gets a [Remark]. The remark stops the start if going
// on could let in, deliver or accept what mosquitto would refuse.
//
// Reading has two passes. The first, in sections.go, checks each line's form against syntax.go and files it
// under the broker, a listener or a bridge. The second builds the plan from those sections.
// Neither resolves a name, listens, connects or writes anything.
package conffile

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"

	"example.com/mq/internal/connect/host"
	"example.com/mq/internal/mqtt/mosquittoconf"
	"example.com/mq/internal/net/tlsfile"
	"example.com/mq/internal/text/textfile"
)

// Flags are what the command line says. They win over the file.
type Flags struct {
	host.Options      // each field is zero unless its flag was given
	FreePort     bool // take a free port in place of 1883, if the file names no listener
	// Passphrase returns what unlocks a key file.
	Passphrase func(keyFile string) *tlsfile.Passphrase
}

// A Plan is what a configuration and the flags come to.
type Plan struct {
	Files   []string // the configuration, and what it includes
	IsEmpty bool     // it has no setting
	Host    host.Options
	Bridges []Bridge
	Remarks []Remark // in the order of the files and lines

	LogLevel slog.Level
	// These are lines of the file, each with no text if there is none.
	LogFile, PIDFile, User textfile.Value
	// OldStore is where mosquitto would keep its data, or "".
	OldStore string

	inputs []mosquittoconf.Setting // the lines whose files are to be read
}

// A Remark is about a line that mq does not honour.
type Remark struct {
	Place textfile.Place
	Text  string // it starts with the setting's name, and quotes no secret
	Stops bool   // the broker must not start
}

func (r Remark) String() string {
	return fmt.Sprintf("%s:%d: %s", r.Place.File.Path, r.Place.Line, r.Text)
}

// Load reads a configuration. It fails only if there is no plan to make: see also [Plan.Stops].
func Load(path string, flags Flags) (*Plan, error) {
	config, err := mosquittoconf.Read(path)
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	r := &reader{Plan: &Plan{IsEmpty: len(config.Settings) == 0}, flags: flags, config: config}
	for _, file := range config.Files {
		r.Files = append(r.Files, file.Path)
	}
	r.sortIntoSections()
	if err := r.planListeners(); err != nil {
		return nil, err
	}
	r.planBroker()
	r.planProcess()
	r.planBridges()
	r.remarkOnUnhonoured()
	r.sortRemarks()
	return r.Plan, nil
}

// A reader makes one plan.
type reader struct {
	*Plan
	flags  Flags
	config *mosquittoconf.Config
	sections
}

// Stops returns the remarks that keep the broker from starting.
func (p *Plan) Stops() []Remark {
	return slices.DeleteFunc(slices.Clone(p.Remarks), func(r Remark) bool { return !r.Stops })
}

func (p *Plan) note(s mosquittoconf.Setting, format string, args ...any) {
	p.Remarks = append(p.Remarks, Remark{Place: s.Name.Place, Text: s.Name.Text + ": " + fmt.Sprintf(format, args...)})
}

func (p *Plan) stop(s mosquittoconf.Setting, format string, args ...any) {
	p.note(s, format, args...)
	p.Remarks[len(p.Remarks)-1].Stops = true
}

func (p *Plan) sortRemarks() {
	order := map[string]int{}
	for i, path := range slices.Backward(p.Files) {
		order[path] = i
	}
	slices.SortStableFunc(p.Remarks, func(a, b Remark) int {
		return cmp.Or(cmp.Compare(order[a.Place.File.Path], order[b.Place.File.Path]), cmp.Compare(a.Place.Line, b.Place.Line))
	})
	p.Remarks = slices.Compact(p.Remarks) // a line that several listeners share is remarked on for each
}
