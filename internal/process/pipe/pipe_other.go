//go:build !unix

package pipe

import (
	"context"
	"os"
)

// Watch returns a context that never ends: here a closed pipe shows at the next write.
func Watch(*os.File) context.Context { return context.Background() }
