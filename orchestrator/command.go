package orchestrator

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// CommandType is a kind of Command.
type CommandType string

// The commands, with the fields that each takes.
const (
	Say         CommandType = "message"      // Text, Model, Attachments, Context; Replaces edits that earlier message
	Stop        CommandType = "stop"         // ends the turn and withdraws waiting calls
	Retry       CommandType = "retry"        // Model: asks the model again after a failure, a stop or a limit
	Regenerate  CommandType = "regenerate"   // Model: replaces the last answer; calls stay
	Confirm     CommandType = "confirm"      // CallID, Digest, Grant
	Reject      CommandType = "reject"       // CallID, Reason
	Modify      CommandType = "modify"       // CallID, Digest, Arguments, Seen
	Preview     CommandType = "preview"      // CallID, Digest, Arguments: checks and previews an edit, leaving the call as it is
	Withdraw    CommandType = "withdraw"     // CallID
	Settle      CommandType = "settle"       // CallID, Happened, Note
	Call        CommandType = "call"         // Tool and Arguments, or the CallID of a call to make again
	Undo        CommandType = "undo"         // CallID
	Answer      CommandType = "answer"       // CallID, Arguments: answers a tool's question; without Arguments, declines
	RevokeGrant CommandType = "revoke_grant" // CallID: the call at which it was given
	Delete      CommandType = "delete"       // stops the session and erases its messages; calls stay on the record
	Offer       CommandType = "tools"        // Tools; on a Feed only
	Return      CommandType = "result"       // CallID, and Result or Error; on a Feed only
)

// Command is what a person asks of a session. Its JSON form is a client's frame.
type Command struct {
	Type CommandType `json:"type"`
	ID   string      `json:"id,omitzero"`

	Text        string         `json:"text,omitzero"`
	Model       string         `json:"model,omitzero"`
	Attachments []string       `json:"attachments,omitempty"`
	Context     jsontext.Value `json:"context,omitzero"`
	Replaces    int64          `json:"replaces,omitzero"`

	CallID    string         `json:"call_id,omitzero"`
	Digest    string         `json:"digest,omitzero"`
	Tool      string         `json:"tool,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Seen      string         `json:"seen,omitzero"` // the digest in the ack of a Preview of the same edit
	Grant     bool           `json:"grant,omitzero"`
	Reason    string         `json:"reason,omitzero"`
	Happened  *bool          `json:"happened,omitzero"`
	Note      string         `json:"note,omitzero"`

	Tools  []PageFunction `json:"tools,omitempty"`
	Result jsontext.Value `json:"result,omitzero"`
	Error  jsontext.Value `json:"error,omitzero"`
}

// Limits on a command, in bytes.
const (
	MaxMessage     = 128 << 10
	MaxAttachments = 10 // files in one message
	maxContext     = 16 << 10
	maxReason      = 4 << 10
	maxID          = 256
)

func (c *Command) check() error {
	for _, part := range []struct {
		name        string
		size, limit int
	}{
		{"text", len(c.Text), MaxMessage},
		{"arguments", len(c.Arguments), tool.MaxArguments},
		{"context", len(c.Context), maxContext},
		{"reason", len(c.Reason), maxReason},
		{"note", len(c.Note), maxReason},
		{"id", len(c.ID), maxID},
	} {
		if part.size > part.limit {
			return Refuse(TooLarge, "", "The %s is %d bytes long and the limit is %d. Shorten it.", part.name, part.size, part.limit)
		}
	}
	switch {
	case len(c.Attachments) > MaxAttachments:
		return Refuse(TooLarge, "", "A message can have %d attachments. Send the rest in another.", MaxAttachments)
	case c.Type == Say && strings.TrimSpace(c.Text) == "" && len(c.Attachments) == 0:
		return Refuse(Invalid, "", "The message is empty. Give it a text.")
	case c.Type == Settle && c.Happened == nil:
		return Refuse(Invalid, "", "Say what happened: set happened to true or false.")
	case len(c.Context) > 0 && !c.Context.IsValid():
		return Refuse(Invalid, "", "The context is not valid JSON. Check it for repeated keys.")
	case strings.ContainsRune(c.ID, 0) || !utf8.ValidString(c.ID):
		return Refuse(Invalid, "", "The id holds a NUL character or is not UTF-8. Use a plain one.")
	}
	return nil
}

// startsWork reports whether the command counts against the rate limit and is taken once per id.
func (c *Command) startsWork() bool {
	return c.Type == Say || c.Type == Retry || c.Type == Regenerate || c.Type == Call || c.Type == Undo
}

// Code is a kind of refusal.
type Code string

// The codes.
const (
	Unauthorized   Code = "unauthorized"
	Forbidden      Code = "forbidden"
	NotFound       Code = "not_found"
	AlreadyDecided Code = "already_decided"
	StaleDigest    Code = "stale_digest"
	Conflict       Code = "conflict"
	TooLarge       Code = "too_large"
	Invalid        Code = "invalid"
	RateLimited    Code = "rate_limited"
	Unavailable    Code = "unavailable"
)

// Error is a refusal that its sender may read.
type Error struct {
	Code     Code          `json:"code"`
	Message  string        `json:"message"`
	Cause    event.Cause   `json:"cause,omitzero"`
	By       string        `json:"by,omitzero"`     // who decided first
	Reason   string        `json:"reason,omitzero"` // a rule's or a tool's own words
	Problems tool.Problems `json:"problems,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// ErrNotFound is for whatever does not exist or may not be seen.
var ErrNotFound = &Error{Code: NotFound, Message: "There is no such thing, or this account may not see it."}

var errUnavailable = &Error{Code: Unavailable, Message: "The record cannot be written now, so nothing new runs. Try again in a moment; if this goes on, an admin should check the database."}

// AsError returns err as its sender may read it. Any other failure becomes Unavailable.
func AsError(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	return errUnavailable
}

// Refuse makes an Error. With a cause, a page can word it in its reader's language.
func Refuse(code Code, cause event.Cause, format string, args ...any) *Error {
	return &Error{Code: code, Cause: cause, Message: fmt.Sprintf(format, args...)}
}

func refuseArguments(err error) *Error {
	refusal := Refuse(Invalid, event.BadArguments, "The arguments do not fit: %v.", err)
	if !errors.As(err, &refusal.Problems) {
		refusal.Reason = err.Error()
	}
	return refusal
}

// Frame is the answer to a command as a socket sends it.
func Frame(id string, ack *event.Event, err error) *event.Event {
	if err == nil {
		ack.Type, ack.ID = event.Ack, id
		return ack
	}
	e := AsError(err)
	return &event.Event{Type: event.Refusal, ID: id, Code: string(e.Code), Message: e.Message, Cause: e.Cause, By: e.By, Reason: e.Reason, Problems: e.Problems}
}

var errReadOnly = Refuse(Forbidden, "", "This account may only read. Ask an admin for another role.")
