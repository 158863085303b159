package event

// Cause says why something happened in a form that a page can translate. A failed reply's or turn's
// cause is a model.Fault.
type Cause string

// Why a call did not run, or did not end well.
const (
	UnknownTool     Cause = "unknown_tool"
	BadArguments    Cause = "bad_arguments"
	DeniedByRule    Cause = "denied_by_rule" // Reason is the rule's wording
	SwitchedOff     Cause = "switched_off"
	StillOpen       Cause = "still_open"       // the same call waits or runs
	AlreadyAnswered Cause = "already_answered" // the same call was rejected, edited, withdrawn or left to expire
	AlreadyRan      Cause = "already_ran"      // the same call ran before a retry or an edit
	Unsettled       Cause = "unsettled"        // the same call's outcome is unknown
	TooManyWaiting  Cause = "too_many_waiting"
	PreviewFailed   Cause = "preview_failed"
	ToolGone        Cause = "tool_gone"
	SourceDown      Cause = "source_down"
	TimedOut        Cause = "timed_out"
	Panicked        Cause = "panicked"
	Interrupted     Cause = "interrupted" // by a restart
	TurnStopped     Cause = "stopped"
	ReplyFailed     Cause = "reply_failed"
	Withdrawn       Cause = "withdrawn" // by By, or else by the model
	MessageEdited   Cause = "message_edited"
	Restored        Cause = "restored" // from a backup in which it was open; also ends a turn or a grant
)

// Why a card was issued again. PreviewFailed is one too.
const (
	Edited            Cause = "edited"
	PreviewChanged    Cause = "preview_changed"
	DefinitionChanged Cause = "definition_changed"
	RulesChanged      Cause = "rules_changed"
)

// Why a turn ended as Limit.
const (
	MaxRounds   Cause = "max_rounds"
	NoProgress  Cause = "no_progress"
	DailyTokens Cause = "daily_tokens"
)

// Why a command was refused, besides the above, a policy.Bar, or the Status of a call that no longer waits.
const (
	AlreadyConfirmed Cause = "already_confirmed"
	AlreadySettled   Cause = "already_settled"
	AlreadyUndone    Cause = "already_undone"
	Busy             Cause = "busy"
	TooOld           Cause = "too_old"
	NoImages         Cause = "no_images"
)
