package report

import "log/slog"

// Name returns the client id, or the group's filter.
func (s Subject) Name() string { return s.name }

// IsGroup reports whether the subject is a group.
func (s Subject) IsGroup() bool { return s.isGroup }

// LogAbout is Log for a line that begins by naming a subject.
func (r *Reporter) LogAbout(level slog.Level, text string, s Subject, args ...any) {
	r.Log(level, text, append([]any{s.key(), s.name}, args...)...)
}

// A FullQueue is one that is full and has a connected subscriber.
type FullQueue struct {
	Subject
	Bytes   int64
	Stalled bool
	Held    []string // the client ids of the publishers that wait for it
}
