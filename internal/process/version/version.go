// Package version says which release of mq is running.
package version

import (
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
)

type marker struct{}

// String returns mq's version, also in a program that only imports it.
var String = sync.OnceValue(func() string {
	module := strings.TrimSuffix(reflect.TypeFor[marker]().PkgPath(), "/internal/process/version")
	if info, found := debug.ReadBuildInfo(); found {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
})

// Build names the compiler and the system, and the commit if the build recorded it.
func Build() string {
	text := "built with " + runtime.Version() + " for " + runtime.GOOS + "/" + runtime.GOARCH
	if info, found := debug.ReadBuildInfo(); found {
		for _, s := range info.Settings {
			switch {
			case s.Key == "vcs.revision":
				text += ", from commit " + s.Value
			case s.Key == "vcs.modified" && s.Value == "true":
				text += " with changes"
			}
		}
	}
	return text
}
