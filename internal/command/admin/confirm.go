package admin

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/mq/internal/ui"
)

// ChangeOptions are the flags of the verbs that change a broker.
type ChangeOptions struct {
	Yes, DryRun, JSON bool
}

// A report is a headline and its details, with users' text already quoted.
type report struct {
	headline string
	details  []detail
}

type detail struct {
	text   string
	isLoss bool
}

func (r *report) note(format string, args ...any) {
	r.details = append(r.details, detail{fmt.Sprintf(format, args...), false})
}

func (r *report) loss(format string, args ...any) {
	r.details = append(r.details, detail{fmt.Sprintf(format, args...), true})
}

// show writes a list for people, and one line for a log.
func (c Command) show(r report) {
	if !c.Stderr.ForPeople {
		line, joint := r.headline, ": "
		for _, d := range r.details {
			line += joint + d.text
			joint = "; "
		}
		c.Stderr.Status("%s", line)
		return
	}
	fmt.Fprintln(c.Stderr, c.Stderr.Paint(ui.Strong, ui.Escape(r.headline)))
	for _, d := range r.details {
		style := ui.Plain
		if d.isLoss {
			style = ui.Warning
		}
		fmt.Fprintln(c.Stderr, "  "+c.Stderr.Paint(style, ui.Escape(d.text)))
	}
}

func (c Command) canAsk() bool { return c.Stderr.Terminal && ui.IsTerminal(c.Stdin) }

// confirm shows what a change would do, and returns nil only if the user agrees to it.
func (c Command) confirm(ctx context.Context, preview report, question string) error {
	c.show(preview)
	if !c.canAsk() {
		return &HintedError{errors.New("nothing was changed, since there is no terminal to ask on"), "add --yes to go ahead"}
	}
	fmt.Fprintf(c.Stderr, "%s [y/N] ", question)
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.Stdin).ReadString('\n') // A line that does not end is a no.
		typed <- line
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(c.Stderr)
		return &HintedError{context.Cause(ctx), "nothing was changed"}
	case line := <-typed:
		answer := strings.ToLower(strings.TrimSpace(line))
		if !strings.HasSuffix(line, "\n") {
			fmt.Fprintln(c.Stderr)
		} else if answer == "y" || answer == "yes" {
			return nil
		}
		return errors.New("nothing was changed, since the answer was not yes")
	}
}

func (c Command) warnIfLarger(lost, shown int) {
	if lost > shown {
		c.Stderr.Warn("more arrived in the meantime, so the loss is %s, not %s", c.count(lost, "message"), c.Stderr.Number(shown))
	}
}
