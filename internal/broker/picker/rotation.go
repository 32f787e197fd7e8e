// Package picker chooses the member of a shared group that gets a message: in turn or
// at random with a [Rotation], and by the message's key with an [Affinity]. It holds no
// messages, and sends none.
package picker

import (
	"math/rand/v2"

	"github.com/gammazero/deque"
)

// A Rotation is a list of members that take turns. The zero Rotation is empty.
type Rotation[M comparable] struct {
	Random  bool // take them in a random order
	members deque.Deque[M]
}

// Len returns the number of members.
func (r *Rotation[M]) Len() int { return r.members.Len() }

// Add puts a member last.
func (r *Rotation[M]) Add(member M) { r.members.PushBack(member) }

// Take removes and returns the member whose turn it is, out of the first n. A caller
// that tries one member after another, and adds each again, lowers n by one each time.
func (r *Rotation[M]) Take(n int) M {
	if r.Random {
		r.members.Swap(0, rand.IntN(n))
	}
	return r.members.PopFront()
}

// Remove takes a member out, if it is there.
func (r *Rotation[M]) Remove(member M) {
	at := r.members.Index(func(other M) bool { return other == member })
	if at >= 0 {
		r.members.Remove(at)
	}
}
