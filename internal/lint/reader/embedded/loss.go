package embedded

import (
	"maps"
	"strconv"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/text/textfile"
)

// A Loss is text that a host's program removes, and that is a mistake if it was meant for a topic.
// Its fields are those of [model.Expansion].
type Loss struct {
	textfile.Place
	Change   model.Change
	By       string
	Variable string
	Spelling string
}

// byYAML is the By of a list's item that is only a comment.
const byYAML = "YAML"

// Mark returns what stands for a loss in a command or in the value of a variable.
// It is reported if it ends up in a topic. The mark's name is the number of the loss.
func (h *Host) Mark(loss Loss) string {
	h.losses = append(h.losses, loss)
	return h.markOf(len(h.losses) - 1)
}

func (h *Host) markOf(number int) string { return model.Named(model.UnsetSys, strconv.Itoa(number)) }

// replaceLosses returns text with the result of replace in place of the mark of each loss.
func (h *Host) replaceLosses(text string, replace func(loss Loss, mark string) string) string {
	return model.ReplaceUnknowns(text, func(mark rune, name string) string {
		number, err := strconv.Atoi(name)
		if mark != model.UnsetSys || err != nil || number >= len(h.losses) {
			return model.Named(mark, name)
		}
		return replace(h.losses[number], h.markOf(number))
	})
}

// withoutLosses returns text as it is listed: with an unknown for a lost variable, and # for a comment.
func (h *Host) withoutLosses(text string) string {
	return h.replaceLosses(text, func(loss Loss, _ string) string {
		if loss.Variable == "" {
			return "#"
		}
		return model.NamedUnknown(loss.Variable)
	})
}

// damage returns the first loss that damages a topic: a variable that was its first
// level, or else a comment. It also returns the text that the command gets.
func (h *Host) damage(topic string) (damage Loss, left string, found bool) {
	unescaped := strings.TrimPrefix(topic, `\`)
	h.replaceLosses(topic, func(loss Loss, mark string) string {
		rest, isAtStart := strings.CutPrefix(unescaped, mark)
		switch {
		case found:
		case loss.Variable == "":
			left, _, found = strings.Cut(topic, mark)
			damage = loss
		case isAtStart && (strings.HasPrefix(rest, "/") || loss.Change == model.ArgumentRemoved):
			remainder := ""
			if loss.Change == model.FirstLetterRemoved {
				remainder = loss.Variable[1:]
			}
			damage, left, found = loss, strings.Replace(topic, mark, remainder, 1), true
		}
		return ""
	})
	return damage, left, found
}

// expansionOf returns the expansion for a topic that a loss damages. Its place is that of the loss.
func (h *Host) expansionOf(subject model.Subject, role model.Role) (e model.Expansion, found bool) {
	loss, left, found := h.damage(subject.Text)
	if !found {
		return e, false
	}
	if loss.File != subject.File {
		subject.Statement = 0
	}
	subject.Value = textfile.Value{Text: h.withoutLosses(strings.TrimPrefix(subject.Text, `\`)), Place: loss.Place}
	return model.Expansion{
		Subject: subject, Role: role, Variable: loss.Variable, Left: h.withoutLosses(left),
		Change: loss.Change, By: loss.By, Spelling: loss.Spelling, Protection: model.NoProtection,
	}, true
}

// lostToShell returns the places of the topics that the shell would damage if
// the host's program did not, each with the protection that it would need.
func (h *Host) lostToShell(c *command, variables map[string]string) map[textfile.Place]model.Protection {
	restore := func(loss Loss, mark string) string {
		if loss.Variable == "" {
			return mark
		}
		return "$" + loss.Variable
	}
	r := NewRewriter(c.code)
	h.replaceLosses(c.code.Text, func(loss Loss, mark string) string {
		r.Keep(max(strings.Index(r.Rest(), mark), 0))
		r.Replace(len(mark), restore(loss, mark))
		return ""
	})
	r.Keep(len(r.Rest()))
	restored := maps.Clone(variables)
	for name, value := range restored {
		restored[name] = h.replaceLosses(value, restore)
	}
	places := map[textfile.Place]model.Protection{}
	document, _ := shell.ReadExcerpt(r.Take(), restored, h.Options) // its error is that of the first reading
	for _, e := range document.Expansions {
		places[e.Place] = e.Protection
	}
	return places
}
