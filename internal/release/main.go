// Command release builds the archives of a release: a static binary for each system, with
// its documents, and a file of checksums. Run it at the top of a checkout:
//
//	go run ./internal/release -version v1.0.0
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const allTargets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"

// enclosed is what an archive holds beside the binary.
var enclosed = []string{"*.md", "LICENSE", "deploy/*", "docs/*.*"}

func main() {
	log.SetFlags(0)
	version := flag.String("version", "", "the version to stamp; by default, what git describes")
	targets := flag.String("targets", allTargets, "the systems to build for")
	out := flag.String("out", "dist", "the folder for the archives")
	flag.Parse()
	if err := release(*version, strings.Split(*targets, ","), *out); err != nil {
		log.Fatal(err)
	}
}

func release(version string, targets []string, out string) error {
	if version == "" {
		described, _ := exec.Command("git", "describe", "--tags", "--always", "--dirty").Output() // a failure leaves it empty
		version = strings.TrimSpace(string(described))
	}
	if !regexp.MustCompile(`^\w[\w.+-]*$`).MatchString(version) {
		return fmt.Errorf("give a version such as -version v1.0.0, not %q", version)
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, target := range targets {
		name, archive, err := build(version, target)
		if err == nil {
			err = os.WriteFile(filepath.Join(out, name), archive, 0o644)
		}
		if err != nil {
			return fmt.Errorf("build %s: %w", target, err)
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o644)
}

func build(version, target string) (name string, _ []byte, _ error) {
	system, arch, _ := strings.Cut(target, "/")
	name = fmt.Sprintf("parley_%s_%s_%s", version, system, arch)
	stage, err := os.MkdirTemp("", "parley-release-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage) //nolint:errcheck // it is a temporary folder
	dir := filepath.Join(stage, name)
	if err := copyEnclosed(dir); err != nil {
		return "", nil, err
	}
	cmd := exec.Command("go", "build", "-trimpath", "-o", dir,
		"-ldflags", "-s -w -X github.com/parley-relay/parley/internal/buildinfo.stamped="+version, "./cmd/parley")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	if err := cmd.Run(); err != nil {
		return "", nil, err
	}
	pack, suffix := packTar, ".tar.gz"
	if system == "windows" {
		pack, suffix = packZip, ".zip"
	}
	var archive bytes.Buffer
	err = pack(&archive, os.DirFS(stage))
	return name + suffix, archive.Bytes(), err
}

func copyEnclosed(dir string) error {
	for _, pattern := range enclosed {
		paths, _ := filepath.Glob(pattern) // only a bad pattern is an error
		if len(paths) == 0 {
			return fmt.Errorf("there is no %s here; run this at the top of a checkout", pattern)
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			to := filepath.Join(dir, path)
			if err := errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, data, 0o644)); err != nil {
				return err
			}
		}
	}
	return nil
}

func packTar(w io.Writer, files fs.FS) error {
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	return errors.Join(archive.AddFS(files), archive.Close(), zipped.Close())
}

func packZip(w io.Writer, files fs.FS) error {
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(files), archive.Close())
}
