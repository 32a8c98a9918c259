package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"testing"

	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

func TestATarballHoldsAnExecutableAndNothingOfItsBuilder(t *testing.T) {
	name, data, err := pack("v1", "darwin", []file{{"parley", 0o755, []byte("binary")}})
	OK(t, err)
	archive := tar.NewReader(Must(gzip.NewReader(bytes.NewReader(data)))(t))
	entry := Must(archive.Next())(t)

	Equal(t, []any{name, entry.Name, entry.Mode, entry.Uname}, []any{"v1.tar.gz", "v1/parley", int64(0o755), ""})
	Equal(t, string(Must(io.ReadAll(archive))(t)), "binary")
}

func TestWindowsGetsAZip(t *testing.T) {
	name, data, err := pack("v1", "windows", []file{{"docs/cli.md", 0o644, []byte("manual")}})
	OK(t, err)
	archive := Must(zip.NewReader(bytes.NewReader(data), int64(len(data))))(t)

	Equal(t, name, "v1.zip")
	Equal(t, string(Must(fs.ReadFile(archive, "v1/docs/cli.md"))(t)), "manual")
}
