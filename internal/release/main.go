// Command release builds the archives of a release: a static binary for each system, with
// its documents, and a file of checksums. Run it at the top of a checkout:
//
//	go run ./internal/release -version v1.0.0
package main

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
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
var enclosed = []string{"*.md", "LICENSE", "deploy/*", "docs/*.*", "examples/skill/parley/*"}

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
	documents, err := readEnclosed(os.DirFS("."))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, target := range targets {
		system, arch, _ := strings.Cut(target, "/")
		binary, err := build(version, system, arch)
		if err != nil {
			return fmt.Errorf("build %s: %w", target, err)
		}
		name, archive, err := pack(fmt.Sprintf("parley_%s_%s_%s", version, system, arch), system, append([]file{binary}, documents...))
		if err == nil {
			err = os.WriteFile(filepath.Join(out, name), archive, 0o644)
		}
		if err != nil {
			return fmt.Errorf("pack %s: %w", target, err)
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o644)
}

// build returns the binary for a system, under the name that it has there.
func build(version, system, arch string) (file, error) {
	dir, err := os.MkdirTemp("", "parley-release-")
	if err != nil {
		return file{}, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it is a temporary folder
	binary := file{name: "parley", mode: 0o755}
	if system == "windows" {
		binary.name += ".exe"
	}
	path := filepath.Join(dir, binary.name)
	cmd := exec.Command("go", "build", "-trimpath", "-o", path,
		"-ldflags", "-s -w -X github.com/parley-relay/parley/internal/buildinfo.stamped="+version, "./cmd/parley")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	if err := cmd.Run(); err != nil {
		return file{}, err
	}
	binary.data, err = os.ReadFile(path)
	return binary, err
}

func readEnclosed(checkout fs.FS) (files []file, _ error) {
	for _, pattern := range enclosed {
		names, _ := fs.Glob(checkout, pattern) // only a bad pattern is an error
		if len(names) == 0 {
			return nil, fmt.Errorf("there is no %s here; run this at the top of a checkout", pattern)
		}
		for _, name := range names {
			data, err := fs.ReadFile(checkout, name)
			if err != nil {
				return nil, err
			}
			files = append(files, file{name, 0o644, data})
		}
	}
	return files, nil
}
