package shell

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
)

// This file is about a variable that has one of several values, as when an option or a file of
// settings may replace its default. It is unknown, but the values that the script gives it are
// kept as guesses. A topic that starts with it is listed with each guess that makes it valid.

const (
	mostGuesses  = 16
	longestGuess = 256
)

// guessesFor returns the guesses for a variable whose value is not known.
func (s *script) guessesFor(variable string) []string {
	if guesses := s.lookUp(variable).guesses; guesses != nil || s.writesOf(variable) > 0 {
		return guesses
	}
	return s.settingsFor(variable)
}

// guessesOfEither returns the guesses for a variable that has one of two values.
func guessesOfEither(a, b value) []string {
	guesses := slices.Clip(a.possibleTexts())
	for _, text := range b.possibleTexts() {
		if len(guesses) < mostGuesses && !slices.Contains(guesses, text) {
			guesses = append(guesses, text)
		}
	}
	return guesses
}

// possibleTexts returns the texts that a value may have, of those that could start a topic.
func (v value) possibleTexts() []string {
	if len(v.items) != 1 {
		return v.guesses
	}
	item := v.items[0]
	// The condition that chose between the values may have been about that very argument.
	if len(item.text) > longestGuess || strings.ContainsAny(item.text, blanks+`"'`) || item.argument() != nil {
		return nil
	}
	texts := item.guessedTexts()
	if texts == nil && item.text != "" && !model.IsUnresolved(item.text) {
		return []string{item.text}
	}
	return texts
}

// guessedTexts returns the field's text with each guess for the unknown that it starts with.
func (f field) guessedTexts() (texts []string) {
	if len(f.pieces) == 0 {
		return nil
	}
	first := f.pieces[0]
	for _, guess := range first.guesses {
		texts = append(texts, guess+f.text[len(first.text):])
	}
	return texts
}

func (f field) withoutGuesses() field {
	f.pieces = slices.Clone(f.pieces)
	for i := range f.pieces {
		f.pieces[i].guesses = nil
	}
	return f
}

// addGuesses adds a client for each valid guess at a topic. A wrong one may never reach this command.
func (s *script) addGuesses(use model.Use, topic field) {
	for _, text := range topic.guessedTexts() {
		guessed := use
		guessed.Text, guessed.Unrolled = strings.ReplaceAll(text, templateChoice, unknown), true
		s.spent += costOfClient
		if reader.IsValid(guessed.Role, guessed.Text) {
			s.results.addClient(use.File.Path, &model.Client{Uses: []*model.Use{&guessed}})
		}
	}
}
