package store

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// KeyFile is the name, in the data folder, of the key that signs checkpoints.
const KeyFile = "audit.key"

// keyFiles are what someone who can only write to the database cannot reach: the key, and a note of
// the latest checkpoint, without which the last ones could be cut off unseen.
type keyFiles struct{ key, latest string }

func keyFilesOf(options Options) keyFiles {
	latest := "audit.latest"
	if options.URL != "" { // a folder that once had SQLite may go on with PostgreSQL
		latest = "audit.postgres.latest"
	}
	return keyFiles{filepath.Join(options.Dir, KeyFile), filepath.Join(options.Dir, latest)}
}

var errNoKey = errors.New("the key that signs checkpoints is missing")

// read returns the key, and the latest checkpoint, which has no number if there is no note of one.
func (f keyFiles) read() (key []byte, latest checkpoint, err error) {
	const shortest = 32
	key, err = os.ReadFile(f.key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, latest, fmt.Errorf("%w (%s); copy it from a backup or another node or, if it is lost, run countersign audit reseal", errNoKey, f.key)
	} else if err != nil {
		return nil, latest, err
	}
	if key = bytes.TrimSpace(bytes.TrimPrefix(key, []byte("\uFEFF"))); len(key) < shortest {
		return nil, latest, fmt.Errorf("%s has under %d characters; put back the right key", f.key, shortest)
	}
	note, err := os.ReadFile(f.latest)
	if errors.Is(err, fs.ErrNotExist) {
		return key, latest, nil
	}
	if err == nil && json.Unmarshal(note, &latest) != nil {
		err = fmt.Errorf("%s is damaged; put it back from a backup, or remove it", f.latest)
	}
	return key, latest, err
}

// create makes a key, unless there is one.
func (f keyFiles) create() error {
	if _, _, err := f.read(); !errors.Is(err, errNoKey) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.key), 0o700); err != nil {
		return err
	}
	return replaceFile(f.key, []byte(rand.Text()+rand.Text()+"\n"))
}

// remember notes a checkpoint, unless another process has noted a later one.
func (f keyFiles) remember(c checkpoint) error {
	lock := flock.New(f.latest + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if _, noted, err := f.read(); err != nil || noted.Number >= c.Number {
		return err
	}
	c.Heads = nil
	return replaceFile(f.latest, append(tool.JSON(c), '\n'))
}

// replaceFile writes a private file so that a power cut leaves the old content or the new. The caller
// keeps other writers out.
func replaceFile(path string, content []byte) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
