package reader

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/pkg/match"
)

// IsValid reports whether MQTT allows a text in a role, with a word in place of each unknown.
func IsValid(role model.Role, text string) bool {
	text = model.FillUnknowns(text, "x")
	if role == model.Publish {
		return match.CheckPublish(text) == nil
	}
	_, err := match.Parse(text)
	return err == nil
}

// An Alternative is one of the texts that the expression at some place may have.
type Alternative[Place comparable] struct {
	At   Place
	Role model.Role
	Text string
}

func (a Alternative[Place]) withText(text string) Alternative[Place] {
	a.Text = text
	return a
}

// WithoutUnlikely drops the uses that come from trying a way through the code that the program would not take:
//
//   - A text that ends in a slash, where another goes on from there. That is the way round every branch that adds to it.
//   - A text that lacks or doubles a slash, where another has it right. Such code asks whether a prefix ends in one.
func WithoutUnlikely[Use any, Place comparable](uses []Use, describe func(Use) Alternative[Place]) []Use {
	isMisjoined := func(a Alternative[Place]) bool { return strings.Contains(a.Text, "//") || !IsValid(a.Role, a.Text) }
	isOdd := func(u Use) bool { return strings.HasSuffix(describe(u).Text, "/") || isMisjoined(describe(u)) }
	if len(uses) < 2 || !slices.ContainsFunc(uses, isOdd) {
		return uses
	}
	withoutSlashes := func(a Alternative[Place]) Alternative[Place] { return a.withText(strings.ReplaceAll(a.Text, "/", "")) }
	continued, joined := map[Alternative[Place]]bool{}, map[Alternative[Place]]bool{}
	for _, u := range uses {
		a := describe(u)
		for i := range len(a.Text) - 1 {
			if a.Text[i] == '/' {
				continued[a.withText(a.Text[:i+1])] = true
			}
		}
		if !isMisjoined(a) {
			joined[withoutSlashes(a)] = true
		}
	}
	return slices.DeleteFunc(uses, func(u Use) bool {
		a := describe(u)
		return continued[a] || isMisjoined(a) && joined[withoutSlashes(a)]
	})
}
