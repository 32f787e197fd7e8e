package embedded

import (
	"cmp"
	"slices"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// add takes over what the shell reader found in a command.
func (h *Host) add(c *command, document *model.Document, variables map[string]string) {
	var lostToShell map[textfile.Place]model.Protection
	takeLoss := func(subject model.Subject, role model.Role) bool {
		e, found := h.expansionOf(subject, role)
		if found && e.Variable != "" {
			if lostToShell == nil {
				lostToShell = h.lostToShell(c, variables)
			}
			if protection, isLost := lostToShell[subject.Place]; isLost {
				e.Protection = cmp.Or(protection, c.protection)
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
			use.Probe = use.Probe || c.IsHealthCheck
			return false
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
	h.document.Skipped = append(h.document.Skipped, document.Skipped...)
}

// addShellExpansion adds a topic that the shell damages, with the fix as this file has to spell it.
func (h *Host) addShellExpansion(c *command, e model.Expansion) {
	e.Text, e.Left = h.withoutLosses(e.Text), h.withoutLosses(e.Left)
	comment, isYAMLComment := c.yamlComments[e.Place]
	switch {
	case isYAMLComment:
		e.By, e.Text = byYAML, comment
	case c.Shell == POSIXOrCmd && e.Change == model.Removed:
		use := &model.Use{Subject: e.Subject, Role: e.Role, QoS: model.UnknownQoS}
		use.Text = "#"
		if e.Variable != "" {
			use.Text = "$" + e.Variable + e.Left
		}
		h.document.AddCall(use)
		return
	case e.File == h.File && e.Variable != "":
		e.Spelling, e.Protection = h.spelling(e.Variable), cmp.Or(e.Protection, c.protection)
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

// spelling returns how the file has to write a variable's name for the command to get it with its $.
func (h *Host) spelling(variable string) string {
	if h.DoublesDollar {
		return "$$" + variable
	}
	return "$" + variable
}
