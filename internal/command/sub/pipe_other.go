//go:build !unix

package sub

import (
	"context"
	"os"
)

// WatchPipe returns a context that never ends: here a closed pipe shows at the next write.
func WatchPipe(*os.File) context.Context { return context.Background() }
