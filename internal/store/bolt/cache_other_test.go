//go:build !linux

package bolt_test

import "testing"

func evict(b *testing.B, _ string) { b.Skip("only Linux can take one file out of the page cache") }
