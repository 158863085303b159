package event

import (
	"crypto/sha256"
	"encoding/binary"
)

// ContentHash hashes both parts of a sealed or decoded event. It is kept when the content is erased.
func (e *Event) ContentHash() []byte {
	h := sha256.New()
	h.Write(binary.BigEndian.AppendUint64(nil, uint64(len(e.body))))
	h.Write(e.body)
	h.Write(e.hidden)
	return h.Sum(nil)
}

// Link extends a session's hash chain, which starts empty, by an event. It binds the event's place,
// type and time apart from its content, so that what an erased event was stays provable.
func (e *Event) Link(previous, contentHash []byte) []byte {
	text := append(append(make([]byte, 0, 160), previous...), contentHash...)
	text = binary.BigEndian.AppendUint64(text, uint64(e.Seq))
	text = binary.BigEndian.AppendUint64(text, uint64(e.At.UnixMilli()))
	sum := sha256.Sum256(append(append(append(text, e.Type...), 0), e.Session...))
	return sum[:]
}

// Stub is what remains of an event whose content is erased.
func (e *Event) Stub() *Event {
	return &Event{Type: e.Type, Session: e.Session, Seq: e.Seq, At: e.At, Erased: true}
}
