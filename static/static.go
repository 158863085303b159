// Package static holds the built scripts and styles. Their sources are in web/src.
package static

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"sync"
)

//go:embed *.js *.css *.svg
var files embed.FS

// File is one built file.
type File struct {
	Version string // changes when the content does
	Content []byte
	Gzipped func() []byte
}

// Nothing is hashed or compressed until a browser asks for it.
var index = sync.OnceValue(func() map[string]*File {
	all := map[string]*File{}
	entries, _ := files.ReadDir(".")
	for _, entry := range entries {
		content, _ := files.ReadFile(entry.Name())
		sum := sha256.Sum256(content)
		all[entry.Name()] = &File{hex.EncodeToString(sum[:6]), content, sync.OnceValue(func() []byte { return compress(content) })}
	}
	return all
})

func compress(content []byte) []byte {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestCompression)
	_, _ = w.Write(content) // a buffer takes everything
	_ = w.Close()
	return b.Bytes()
}

// Get returns a file, or nil.
func Get(name string) *File { return index()[name] }

// Version is a file's version, or empty if there is no such file.
func Version(name string) string {
	if f := Get(name); f != nil {
		return f.Version
	}
	return ""
}
