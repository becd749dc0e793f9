// Package version says which build of Larder is running.
package version

import "runtime/debug"

// stamped is set by a release build, with -ldflags "-X github.com/larder-cache/larder/internal/version.stamped=v1.2.3".
var stamped string

// String returns the version of this build, or "devel" if it has none.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
