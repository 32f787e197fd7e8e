package embedded

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// add takes over what the shell reader found in a command.
func (h *Host) add(c *command, document *model.Document, variables map[string]string) {
	var lostToShell map[textfile.Place]bool
	takeLoss := func(subject model.Subject, role model.Role) bool {
		e, found := h.expansionOf(subject, role)
		if found && e.Variable != "" && !c.isArguments {
			if lostToShell == nil {
				lostToShell = h.lostToShell(c, variables)
			}
			if lostToShell[subject.Place] {
				e.Protection = c.protection
			}
		}
		if found {
			h.addExpansion(e)
		}
		return found
	}
	for _, client := range document.Clients {
		client.Uses = slices.DeleteFunc(client.Uses, func(use *model.Use) bool {
			use.Statement = h.statementOf(c, use.Subject)
			if takeLoss(use.Subject, use.Role) {
				return true
			}
			use.Text = h.withoutLosses(use.Text)
			e, found := h.needlessEscape(c, use)
			if found {
				h.addExpansion(e)
			}
			return found
		})
		if client.ID != nil {
			client.ID.Text = h.withoutLosses(client.ID.Text)
		}
		h.document.Clients = append(h.document.Clients, client)
	}
	for _, e := range document.Expansions {
		e.Statement = h.statementOf(c, e.Subject)
		if !takeLoss(e.Subject, e.Role) {
			h.addShellExpansion(c, e)
		}
	}
	h.document.Includes = append(h.document.Includes, document.Includes...)
	h.document.Skipped = append(h.document.Skipped, document.Skipped...)
}

// addShellExpansion adds a topic that the shell damages, with the fix as this file has to spell it.
func (h *Host) addShellExpansion(c *command, e model.Expansion) {
	e.Text, e.Left = h.withoutLosses(e.Text), h.withoutLosses(e.Left)
	comment, isYAMLComment := c.yamlComments[e.Place]
	switch {
	case isYAMLComment:
		e.By, e.Text = byYAML, comment
	case c.Shell == POSIXOrCmd:
		use := &model.Use{Subject: e.Subject, Role: e.Role, QoS: model.UnknownQoS}
		use.Text = "#"
		if e.Variable != "" {
			use.Text = "$" + e.Variable + e.Left
		}
		h.document.AddCall(use)
		return
	case e.File == h.File && e.Variable != "":
		e.Spelling, e.Protection = h.spelling(e.Variable), c.protection
	case e.File == h.File:
		e.Protection = c.protection
	}
	h.addExpansion(e)
}

func (h *Host) addExpansion(e model.Expansion) {
	if h.reported[e.Place] {
		return
	}
	h.reported[e.Place] = true
	if e.By == byYAML {
		h.document.YAMLComments = append(h.document.YAMLComments, &model.Use{Subject: e.Subject, Role: e.Role, QoS: model.UnknownQoS})
	} else {
		h.document.Expansions = append(h.document.Expansions, e)
	}
}

// needlessEscape returns the expansion for a topic whose $ has an escape that belongs to another kind of file.
func (h *Host) needlessEscape(c *command, use *model.Use) (e model.Expansion, found bool) {
	const processID = "\x00"
	text := model.ReplaceUnknowns(use.Text, func(mark rune, _ string) string {
		if mark == model.UnknownPerInstance {
			return processID
		}
		return string(mark)
	})
	first, _, hasLevels := strings.Cut(text, "/")
	variable := strings.TrimLeft(first, `$\`+processID)
	if !hasLevels || !IsTopicPrefix(variable, false) {
		return e, false
	}
	e = model.Expansion{Subject: use.Subject, Role: use.Role, Variable: variable, Left: use.Text, Spelling: h.spelling(variable)}
	switch escape := strings.TrimSuffix(first, variable); {
	case escape == "$$" || escape == `\$` && c.isArguments:
		e.Change, e.Protection = model.EscapeKept, model.NoProtection
	case escape == processID && strings.Contains(c.code.Text, "$$"+variable+"/"):
		e.Change, e.Protection = model.ProcessID, c.protection
	default:
		return e, false
	}
	return e, true
}

// spelling returns how the file has to write a variable's name for the command to get it with its $.
func (h *Host) spelling(variable string) string {
	if h.DoublesDollar {
		return "$$" + variable
	}
	return "$" + variable
}
