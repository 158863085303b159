// Package tool describes what a model may call, and checks arguments before anything runs.
package tool

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// The levels, repeated here so that defining a tool takes one import.
const (
	L1 = policy.L1
	L2 = policy.L2
	L3 = policy.L3
)

// DefaultTimeout applies to a tool that names none.
const DefaultTimeout = 30 * time.Second

// Tool is one thing that a model may call. Its JSON form is its definition, which is kept with
// every call; people are asked again when the definition has changed under a waiting call.
type Tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Level       policy.Level   `json:"level"`      // empty means L3
	Parameters  jsontext.Value `json:"parameters"` // JSON Schema of the arguments; empty means any object
	Display     Display        `json:"display,omitzero"`
	Examples    []Example      `json:"examples,omitempty"`
	Undo        *Undo          `json:"undo,omitzero"`
	Access      Access         `json:"access,omitzero"`
	// Idempotent says that the receiver drops repeats of one Call.ID, so a lost attempt may be retried.
	Idempotent bool `json:"idempotent,omitzero"`
	// Source names where the tool comes from. The registry sets it.
	Source string `json:"source,omitzero"`
	// Target is where calls go, such as a method and URL. Only its hash is kept with the definition.
	Target  string        `json:"-"`
	Timeout time.Duration `json:"-"`
	// Cache is how long an L1 result is reused for the same user and arguments.
	Cache time.Duration `json:"-"`

	// Run does the work and returns JSON. It must not send a write twice.
	Run Handler `json:"-"`
	// Preview, if set, says what Run would do, changing nothing. It must give the same answer until
	// something relevant changes. Return a Change for a before-and-after table.
	Preview Handler `json:"-"`
	// Check, if set, refuses arguments that the schema lets through. It does no I/O.
	Check func(Arguments) error `json:"-"`
	// View, if set, draws a result in place of the standard table or fields.
	View func(result jsontext.Value) Component `json:"-"`

	compiled `json:"-" yaml:"-"`
}

// Handler runs or previews a call.
type Handler func(ctx context.Context, call Call) (jsontext.Value, error)

// Component is markup, such as a templ component.
type Component interface {
	Render(ctx context.Context, w io.Writer) error
}

// Call is one use of a tool.
type Call struct {
	ID        string // unique and stable: use it as the idempotency key
	Session   string
	User      policy.User  // who is asking
	Level     policy.Level // as the rules set it: above L1, the call is a write
	Arguments Arguments
	Preview   jsontext.Value // what the approvers saw, if the call was held
	// Progress shows a line of progress beside the running call. It is set for Run only.
	Progress func(text string)
	// Ask shows the requester a form made from schema and waits for the answer, or ErrDeclined.
	// It is set for Run only.
	Ask func(ctx context.Context, question string, schema jsontext.Value) (jsontext.Value, error)
}

// Access limits who uses a tool and how far its results are believed.
type Access struct {
	// Groups, if any, are the only ones whose members are offered the tool.
	Groups []string `json:"groups,omitempty"`
	// Bind fills arguments from the asking account: "user.name", "user.email" or "user.role", by
	// argument name. The model is not offered them, and nobody can edit them.
	Bind map[string]string `json:"bind,omitempty"`
	// Untrusted marks results that outsiders can write to. After one, a chat's L2 calls need confirming.
	Untrusted bool `json:"untrusted,omitzero"`
}

// Example is a way to ask for a tool. The offline planner matches messages against Phrase, in which
// {name} stands for an argument. An argument given as {"$tool": "get_order", "member": "total"} is
// looked up first, with that read.
type Example struct {
	Phrase    string         `json:"phrase" yaml:"phrase" jsonschema:"required" jsonschema_description:"A message in which {name} stands for an argument."`
	Arguments jsontext.Value `json:"arguments,omitzero" yaml:"arguments" jsonschema_description:"The arguments that the phrase leaves out."`
	Language  string         `json:"language,omitzero" yaml:"language" jsonschema:"enum=en,enum=zh" jsonschema_description:"The language of the phrase."`
	Starter   string         `json:"starter,omitzero" yaml:"starter" jsonschema_description:"If set, an empty chat offers this message."`
}

// Change is a preview that the card draws as a before-and-after table. Either side may be nil.
type Change struct {
	Before any `json:"before"`
	After  any `json:"after"`
}

var (
	// ErrUnknown wraps a failure after which a write may or may not have happened.
	ErrUnknown = errors.New("the outcome is unknown")
	// ErrNotSent wraps a failure that certainly changed nothing, even if time also ran out.
	ErrNotSent = errors.New("nothing was sent")
	// ErrDeclined is Call.Ask's answer when the person would not fill in the form.
	ErrDeclined = errors.New("the person declined to answer")
)

// Failure is an error that brings what the backend answered.
type Failure struct {
	Err  error
	Body jsontext.Value
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// MaxResult is the most of a result that is kept, in bytes. Read no more than one byte past it.
const MaxResult = 8 << 20

// OfferedTo reports whether u may use the tool.
func (t *Tool) OfferedTo(u policy.User) bool {
	return u.Acts() && (len(t.Access.Groups) == 0 || u.InAny(t.Access.Groups))
}
