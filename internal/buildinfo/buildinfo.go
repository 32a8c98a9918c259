// Package buildinfo owns the version that a binary reports.
package buildinfo

import "runtime/debug"

// stamped is set by the linker when a release is built.
var stamped string

// Version returns the release's version, or else the one that the go command recorded.
func Version() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
