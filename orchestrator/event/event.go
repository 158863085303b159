// Package event defines a session's log. The chat page, the model's history, the inbox, the trace and
// the audit record are all views of it.
package event

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Type is a kind of event.
type Type string

// Stored events, with the fields that each carries.
const (
	Message           Type = "message"            // Role, Text; user: By, Model, Attachments, Context, Replaces; assistant: Reply
	ReplyFinished     Type = "reply.finished"     // Reply, Status, Round, Error, Cause, Private
	CallProposed      Type = "call.proposed"      // CallID, Tool, Arguments, Level, Definition, Rule, Asked; Reply and Index, or By and Undoes
	ApprovalRequested Type = "approval.requested" // CallID, Tool, Arguments, Digest, Preview, ExpiresAt, Hold, Rule, Confirms, Cause
	ApprovalDecided   Type = "approval.decided"   // CallID, Decision, By, Reason, Arguments, Digest, Preview
	EditPreviewed     Type = "edit.previewed"     // CallID, By, Arguments: an approver tried an edit
	CallStarted       Type = "call.started"       // CallID, Tool, Level, Arguments, Rule, Grant
	CallRetried       Type = "call.retried"       // CallID, Reason
	InputRequested    Type = "input.requested"    // CallID, Text, Schema
	InputAnswered     Type = "input.answered"     // CallID, By, Decision, Arguments
	CallFinished      Type = "call.finished"      // CallID, Tool, Level, Status, Result, Cause, By, Reason, Undo, Untrusted, Found, Cached
	CallSettled       Type = "call.settled"       // CallID, By, Happened, Reason
	GrantCreated      Type = "grant.created"      // CallID and Grant (the same), By, Rule, RuleKey, ExpiresAt
	GrantRevoked      Type = "grant.revoked"      // Grant, By
	TurnStarted       Type = "turn.started"       // By, Model, Replaces: a retry, or a regeneration of reply Replaces
	TurnResumed       Type = "turn.resumed"       // after a restart; an unfinished reply is void
	TurnFinished      Type = "turn.finished"      // Status, Error, Cause
	ContextTrimmed    Type = "context.trimmed"    // Trim; Untrusted and Found, as they stand
	SessionDeleted    Type = "session.deleted"    // By
	Change            Type = "change"             // in the log of administration only: By, Cause (the action), Text (its object), Arguments
)

// Events that are not stored and have no Seq.
const (
	TextDelta      Type = "text.delta"      // Reply, Offset, Text
	ReasoningDelta Type = "reasoning.delta" // Reply, Offset, Text; only for a Follower that asks for drafts
	CallDelta      Type = "call.delta"      // Reply, Index, Tool, Offset, Text; likewise
	CallProgress   Type = "call.progress"   // CallID, Text
	Invoke         Type = "invoke"          // CallID, Tool, Arguments
	Ack            Type = "ack"             // ID; for a preview, Preview, Digest and Hold; for a call, CallID
	Refusal        Type = "error"           // ID, Code, Message, Cause, By, Problems
)

// Status is how a call stands, or how a reply or a turn ended.
type Status string

// A call's statuses. All but the first three are final.
const (
	Proposed  Status = "proposed"
	Waiting   Status = "waiting"
	Running   Status = "running"
	OK        Status = "ok"
	Errored   Status = "error"
	Invalid   Status = "invalid"
	Denied    Status = "denied"
	Rejected  Status = "rejected"
	Expired   Status = "expired"
	Cancelled Status = "cancelled"
	Unknown   Status = "unknown"
)

// How a reply or a turn ends.
const (
	Done    Status = "done"
	Stopped Status = "stopped"
	Failed  Status = "failed"
	Limit   Status = "limit"
)

// Decisions.
const (
	Confirm = "confirm"
	Reject  = "reject"
	Modify  = "modify"
)

// Event is one entry of a log, or one live frame. Once published it must not be changed.
type Event struct {
	Type    Type      `json:"type"`
	Session string    `json:"session_id,omitzero"`
	Seq     int64     `json:"seq,omitzero"`
	At      time.Time `json:"at,omitzero"`
	// ClientID is the id of the frame that caused the event. A frame that repeats it does nothing.
	ClientID string `json:"client_id,omitzero"`
	By       string `json:"by,omitzero"`
	// Erased marks an event whose content is gone, by retention or with its chat.
	Erased bool `json:"erased,omitzero"`

	Role        model.Role     `json:"role,omitzero"`
	Text        string         `json:"text,omitzero"`
	Model       string         `json:"model,omitzero"`
	Attachments []Attachment   `json:"attachments,omitempty"`
	Context     jsontext.Value `json:"context,omitzero"` // what the embedding page says is on screen
	// Replaces, on a message, takes back everything from that seq on, except writes that ran.
	Replaces int64 `json:"replaces,omitzero"`
	// Reply names a model's reply by the last seq that its request saw.
	Reply  int64  `json:"reply,omitzero"`
	Index  int    `json:"index,omitzero"`  // a call's place in its reply
	Offset int    `json:"offset,omitzero"` // bytes that came before a delta
	Round  *Round `json:"round,omitzero"`
	Trim   *Trim  `json:"trim,omitzero"`

	CallID     string         `json:"call_id,omitzero"`
	Tool       string         `json:"tool,omitzero"`
	Definition string         `json:"definition,omitzero"` // the tool's fingerprint
	Level      policy.Level   `json:"level,omitzero"`
	Arguments  jsontext.Value `json:"arguments,omitzero"`
	Asked      int64          `json:"asked,omitzero"`  // seq of the message that led to a call
	Undoes     string         `json:"undoes,omitzero"` // the call that this one reverses
	Schema     jsontext.Value `json:"schema,omitzero"`

	Digest    string         `json:"digest,omitzero"`
	Preview   jsontext.Value `json:"preview,omitzero"`
	ExpiresAt time.Time      `json:"expires_at,omitzero"`
	Requester string         `json:"requester,omitzero"`
	Hold      *policy.Hold   `json:"hold,omitzero"`
	Rule      string         `json:"rule,omitzero"`
	RuleKey   string         `json:"rule_key,omitzero"`
	Confirms  []string       `json:"confirms,omitempty"` // who already counts towards a new card
	Decision  string         `json:"decision,omitzero"`
	Reason    string         `json:"reason,omitzero"` // a person's or a rule's own words
	Grant     string         `json:"grant,omitzero"`
	// Untrusted names the source of content that outsiders could have written.
	Untrusted string `json:"untrusted,omitzero"`

	Status   Status         `json:"status,omitzero"`
	Result   jsontext.Value `json:"result,omitzero"` // unless ok: {"error": text}, perhaps with "body"
	Undo     *Undo          `json:"undo,omitzero"`
	Found    []string       `json:"found,omitempty"` // tools that a search brought in
	Cached   bool           `json:"cached,omitzero"`
	Happened *bool          `json:"happened,omitzero"`
	// Error says in English why a reply or a turn failed, or why a card has no preview.
	Error string `json:"error,omitzero"`
	Cause Cause  `json:"cause,omitzero"`

	ID       string        `json:"id,omitzero"`
	Code     string        `json:"code,omitzero"`
	Message  string        `json:"message,omitzero"`
	Problems tool.Problems `json:"problems,omitempty"`

	Private *Private `json:"-"`

	body, hidden []byte
}

// Private is the part of a reply that is stored apart and never sent to clients as data.
type Private struct {
	Reasoning string         `json:"reasoning,omitzero"`
	Echo      jsontext.Value `json:"echo,omitzero"`
	Calls     []model.Call   `json:"calls,omitempty"`
}

// Round is what one request to a model took. It ended at its event's At.
type Round struct {
	Model     string        `json:"model"`
	Offer     string        `json:"offer"` // hash of the system prompt and tools that were offered
	Began     time.Time     `json:"began"`
	FirstPart time.Time     `json:"first_part,omitzero"`
	Usage     model.Usage   `json:"usage,omitzero"`
	Retries   []model.Retry `json:"retries,omitempty"`
	Truncated bool          `json:"truncated,omitzero"`
}

// Trim is how the model's history is kept within its context.
type Trim struct {
	Shorten int64 `json:"shorten,omitzero"` // results and attachments before this seq are shortened
	Drop    int64 `json:"drop,omitzero"`    // turns before this seq are left out
	Clip    int   `json:"clip,omitzero"`    // later results are cut to this many bytes
}

// Attachment is a file sent with a message. Its content is stored apart.
type Attachment struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	MediaType string `json:"media_type"` // text/plain, in UTF-8, or an image type
	Size      int    `json:"size"`
}

// Undo is the call that would reverse a finished one.
type Undo struct {
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
}
