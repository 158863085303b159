package store

import "os"

const (
	// walPages is four times SQLite's default: rarer checkpoints save a busy server a sixth of its processor time.
	walPages = 4000
	walBytes = walPages << 12
	walStep  = 1 << 20
)

// walPadding lengthens SQLite's write-ahead log with zeros, which it takes for the log's end. A sync
// that overwrites blocks takes half the time of one that also has to record a longer file.
type walPadding struct {
	path string
	size int64 // of the file when it was last padded
}

// keepAhead pads the log once SQLite has outgrown it, until it is long enough to be used in circles.
// The caller holds the database's write lock. A failure costs only speed.
func (p *walPadding) keepAhead() {
	if p.size >= walBytes {
		return
	}
	info, err := os.Stat(p.path)
	if err != nil || info.Size() <= p.size {
		return
	}
	p.size = info.Size()
	if file, err := os.OpenFile(p.path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		// One long write would make the kernel cache the file in large pieces, which each commit dirties whole.
		zeros := make([]byte, 16<<10)
		for end := p.size + min(p.size, walStep); p.size < end && err == nil; {
			var added int
			added, err = file.Write(zeros)
			p.size += int64(added)
		}
		_ = file.Close()
	}
}
