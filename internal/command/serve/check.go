package serve

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"example.com/mq/internal/connect/host"
	"example.com/mq/internal/process/account"
	"example.com/mq/internal/ui"
)

// Check reads every file that [Run] would, and writes what the broker would do and what it cannot.
// It fails if the start would. It listens nowhere, and creates and changes nothing.
func Check(o Options, stdout *ui.Output) error {
	report := &checkReport{out: bufio.NewWriter(stdout), style: stdout}
	err := report.write(o)
	if err == nil && len(o.Command) > 0 {
		_, err = exec.LookPath(o.Command[0])
	}
	if err != nil {
		report.line("result", "the broker would not start")
	} else {
		report.line("result", "the broker would start, if it can open its ports")
	}
	return cmp.Or(ui.Flush(report.out), err)
}

// A checkReport has a label and a text on each line.
type checkReport struct {
	out   *bufio.Writer
	style *ui.Output
}

func (r *checkReport) line(label, format string, args ...any) {
	style := ui.Faint
	switch label {
	case "stops":
		style = ui.Error
	case "differs", "warning":
		style = ui.Warning
	}
	for text := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		r.out.WriteString(r.style.Paint(style, ui.Pad(label, len("password"))) + " " + ui.Escape(text) + "\n")
	}
}

func (r *checkReport) write(o Options) error {
	if o.Config == "" {
		warnings, err := host.Check(o.Options, maxACLWarnings)
		r.describeFlags(&o.Options)
		r.describeBroker(&o.Options, o.Metrics)
		adminErr := r.checkAdmin(&o, &o.Options)
		r.warn(warnings)
		return errors.Join(err, adminErr)
	}
	c, err := o.loadConfiguration()
	if err != nil {
		return err
	}
	c.checkOutputs()
	o.Log.setLevel(c.LogLevel)
	c.LogLevel = o.Log.level.Level() // -v wins
	r.line("read", "%s", strings.Join(c.Files, "\n"))
	if len(c.Stops()) == 0 { // or else the plan lacks what those lines meant
		r.describeListeners(c.Host.Listeners)
		r.describeBroker(&c.Host, o.Metrics)
		r.describeConfiguration(c)
	}
	adminErr := r.checkAdmin(&o, &c.Host)
	for _, remark := range c.Remarks {
		if remark.Stops {
			r.line("stops", "%v", remark)
		} else {
			r.line("differs", "%v", remark)
		}
	}
	r.warn(c.warnings())
	if err := errors.Join(refusal(c.Plan), c.checkStorageFlags()); err != nil {
		return err
	}
	warnings, err := host.Check(c.Host, maxACLWarnings)
	r.warn(warnings)
	return errors.Join(err, adminErr, checkBridges(c.Bridges))
}

func (r *checkReport) warn(warnings []string) {
	for _, warning := range warnings {
		r.line("warning", "%s", warning)
	}
}

// checkOutputs makes the remarks that a start would, had it tried to write the log and the process id.
func (c *configuration) checkOutputs() {
	if err := account.CheckFile(c.PIDFile.Text); c.PIDFile.Text != "" && err != nil {
		c.remark(c.PIDFile, false, noPIDFile, err)
	}
	if err := account.CheckFile(c.LogFile.Text); c.LogFile.Text != "" && err != nil {
		c.remark(c.LogFile, false, noLogFile, err)
	}
}
