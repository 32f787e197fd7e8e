// Package convert is mq convert: it translates filters and roles for ActiveMQ Artemis.
// Artemis's own rules are in internal/access/artemis.
package convert

import (
	"bufio"

	"example.com/mq/internal/access/artemis"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/ui"
)

// A Conversion says what the arguments are, and what they become.
type Conversion int

// The conversions.
const (
	ToAddresses Conversion = iota // filters become addresses, and queues where they are known
	ToFilters                     // addresses become filters
	ToSecurity                    // one file of roles becomes security settings in XML; "-" is Stdin
)

// Options say what to convert.
type Options struct {
	ui.Streams
	Conversion Conversion
	Args       []string // at least one
	// ClientID names the queue of a filter that is not shared. It may be empty.
	ClientID string
}

// A Result is the answer, which becomes the exit status.
type Result struct {
	Invalid bool // some argument was invalid, and Run has reported it
}

// Run prints a line for each valid argument, or the security settings.
func Run(o Options) (Result, error) {
	out := bufio.NewWriter(o.Stdout)
	var result Result
	var err error
	switch o.Conversion {
	case ToAddresses:
		result = o.writeAddresses(out)
	case ToFilters:
		result = o.writeEach(out, filterColumns)
	case ToSecurity:
		err = o.writeSettings(out)
	}
	if flushErr := ui.Flush(out); flushErr != nil {
		return result, flushErr
	}
	return result, err
}

// writeEach writes a line for each valid argument, and reports the others.
func (o *Options) writeEach(out *bufio.Writer, convert func(string) (columns []string, err error)) Result {
	var result Result
	for _, arg := range o.Args {
		columns, err := convert(arg)
		if err != nil {
			o.Stderr.Error(err)
			result.Invalid = true
			continue
		}
		out.WriteString(renderRow(o.Stdout, columns))
	}
	return result
}

func filterColumns(address string) ([]string, error) {
	f, err := artemis.Filter(address)
	return []string{f.String()}, err
}

func (o *Options) writeAddresses(out *bufio.Writer) Result {
	allShared := true
	result := o.writeEach(out, func(filter string) ([]string, error) {
		f, err := artemis.Parse(filter)
		if err != nil {
			return nil, err
		}
		if err := artemis.CheckNames(f, o.ClientID); err != nil {
			return nil, err
		}
		if caveat := artemis.Caveat(f); caveat != "" {
			o.Stderr.Warn("%s", caveat)
		}
		allShared = allShared && f.Shared()
		if queue := artemis.Queue(f, o.ClientID); queue != "" {
			return []string{artemis.Address(f), queue}, nil
		}
		return []string{artemis.Address(f)}, nil
	})
	if !result.Invalid && o.ClientID != "" && allShared {
		o.Stderr.Warn("--client changes nothing here: the queue of a shared filter is named after its group")
	}
	return result
}

func (o *Options) writeSettings(out *bufio.Writer) error {
	file, err := o.readFile(o.Args[0])
	if err != nil {
		return err
	}
	settings, err := artemis.SecuritySettings(file)
	if err != nil {
		return err
	}
	warnings, err := artemis.ReviewFile(file)
	for _, warning := range warnings {
		o.Stderr.Warn("%v", warning.Err())
	}
	out.WriteString(renderSettings(o.Stdout, settings))
	return err
}

func (o *Options) readFile(path string) (*textfile.File, error) {
	if path == "-" {
		return textfile.From("standard input", o.Stdin)
	}
	return textfile.Read(path)
}
