// Package lazy has package-level values that cost nothing until they are used.
//
// A variable from [sync.OnceValue] is made before main, which reads its package's code
// into memory, whatever the command. The compiler lays out these ones as data.
package lazy

import (
	"regexp"
	"sync"
)

// A Value is built on its first use. It is safe for concurrent use.
type Value[T any] struct {
	Build func() T

	once  sync.Once
	value T
}

// Get returns what Build returned.
func (v *Value[T]) Get() T {
	v.once.Do(func() { v.value = v.Build() })
	return v.value
}

// A Regexp is compiled on its first use. It is safe for concurrent use.
type Regexp struct {
	Pattern string

	once     sync.Once
	compiled *regexp.Regexp
}

// Get panics if the pattern does not compile.
func (r *Regexp) Get() *regexp.Regexp {
	r.once.Do(func() { r.compiled = regexp.MustCompile(r.Pattern) })
	return r.compiled
}
