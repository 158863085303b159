// Release builds static binaries and packs each into an archive, with a file of checksums. Run it from
// the root of a clone:
//
//	go run ./deploy/release -version v1.0.0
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
	"path"
	"path/filepath"
	"strings"
)

const versionSymbol = "github.com/countersign-dev/countersign/server/cli.version"

// extras go into every archive, beside the binary.
var extras = []string{"LICENSE", "README*.md", "docs/*.*", "docs/*/*.*", "deploy/countersign.service", "deploy/nginx.conf"}

func main() {
	version := flag.String("version", "", "the release's name (default: git describe)")
	targets := flag.String("targets", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64", "the platforms")
	out := flag.String("out", "dist", "the folder to write to")
	flag.Parse()
	log.SetFlags(0)
	if err := release(*version, strings.Split(*targets, ","), *out); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(version string, targets []string, out string) error {
	if version == "" {
		described, err := exec.Command("git", "describe", "--tags", "--always", "--dirty").Output()
		if err != nil {
			return fmt.Errorf("git cannot name this release; give -version: %w", err)
		}
		version = strings.TrimSpace(string(described))
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, target := range targets {
		name, archive, err := build(version, strings.TrimSpace(target))
		if err == nil {
			err = os.WriteFile(filepath.Join(out, name), archive, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		log.Printf("%s (%.1f MB)", filepath.Join(out, name), float64(len(archive))/1e6)
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o644)
}

func build(version, target string) (name string, archive []byte, err error) {
	system, processor, found := strings.Cut(target, "/")
	if !found {
		return "", nil, errors.New("write a target as linux/amd64")
	}
	stage, err := os.MkdirTemp("", "release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	binary, ending, pack := "countersign", ".tar.gz", packTar
	if system == "windows" {
		binary, ending, pack = "countersign.exe", ".zip", packZip
	}
	compile := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X "+versionSymbol+"="+version, "-o", filepath.Join(stage, binary), ".")
	compile.Env, compile.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor), os.Stderr
	if err := errors.Join(compile.Run(), copyExtras(stage)); err != nil {
		return "", nil, err
	}
	var packed bytes.Buffer
	err = pack(&packed, os.DirFS(stage))
	return fmt.Sprintf("countersign_%s_%s_%s%s", version, system, processor, ending), packed.Bytes(), err
}

func copyExtras(stage string) error {
	for _, pattern := range extras {
		names, _ := fs.Glob(os.DirFS("."), pattern) // the patterns are well formed
		for _, name := range names {
			content, err := os.ReadFile(name)
			if err == nil {
				err = os.MkdirAll(filepath.Join(stage, path.Dir(name)), 0o755)
			}
			if err == nil {
				err = os.WriteFile(filepath.Join(stage, name), content, 0o644)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func packTar(w io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	return errors.Join(archive.AddFS(files), archive.Close(), compressed.Close())
}

func packZip(w io.Writer, files fs.FS) error {
	archive := zip.NewWriter(w)
	return errors.Join(archive.AddFS(files), archive.Close())
}
