package openai

import (
	"bytes"
	"regexp"

	"github.com/countersign-dev/countersign/orchestrator/model"
)

// quirks are the ways in which an endpoint needs its requests changed.
type quirks uint32

const (
	useResponses         quirks = 1 << iota // newer OpenAI models, for tools
	noStreamOptions                         // some Azure endpoints
	noEncryptedReasoning                    // OpenAI models that do not reason
	shortIDs                                // Mistral: nine letters or digits
	bridgeResults                           // Mistral: no user message straight after a result
	signForeignCalls                        // Gemini: every step needs a thought signature
	alwaysReasoning                         // DeepSeek, Kimi: reasoning_content on every assistant message
	spaceForReasoning                       // Kimi: and never an empty one
	noReasoning                             // servers that send reasoning and refuse it back
	bareSchemas                             // Gemini routes: only the basic schema keywords
	leanSchemas                             // any request whose tools would outgrow their budget with references written out
)

func (q quirks) has(quirk quirks) bool { return q&quirk != 0 }

const unwanted = `(unsupported|not supported|not permitted|not allowed|unrecognized|unknown|extra_forbidden)`

// complaints are tried in order against a refusal, in lower case.
var complaints = []struct {
	quirk   quirks
	pattern *regexp.Regexp
}{
	{useResponses, regexp.MustCompile(`v1/responses|responses (api|endpoint)`)},
	{noStreamOptions, regexp.MustCompile(`stream_options|include_usage`)},
	{noEncryptedReasoning, regexp.MustCompile(`encrypted[ _]content.{0,40}` + unwanted + `|"param": ?"include`)},
	{shortIDs, regexp.MustCompile(`tool[ _]call[ _]ids?\b.{0,120}(must be|should be|length|too long|pattern)|(tool_use|tool_calls\[\d+\])\.id\b|\.call_id\b`)},
	{bridgeResults, regexp.MustCompile(`role \W*user\W* after role \W*tool|user.{0,30}(after|follow).{0,20}tool`)},
	{signForeignCalls, regexp.MustCompile(`thought[ _]?signature`)},
	{noReasoning, regexp.MustCompile(`\breasoning(_content|_details)?\b.{0,60}` + unwanted + `|` + unwanted + `.{0,80}\breasoning(_content|_details)?\b`)},
	{alwaysReasoning, regexp.MustCompile(`reasoning_content.{0,80}(missing|must|required|empty)|(missing|empty|requires?).{0,40}reasoning_content`)},
	{bareSchemas, regexp.MustCompile(`schema|function_?declarations|\.parameters|additional_?properties|anyof|oneof|unknown name`)},
}

// lessons returns the new quirks that might answer a refusal of body, likeliest first.
func (m *Model) lessons(failed *failure, known quirks, body []byte) (lessons []quirks) {
	// OpenAI answers 404 for a model that only the Responses API serves.
	if failed.fault != model.Refused && failed.fault != model.UnknownModel {
		return nil
	}
	for _, complaint := range complaints {
		quirk := complaint.quirk
		if quirk == alwaysReasoning && bytes.Contains(body, []byte(`"reasoning_content":""`)) {
			quirk |= spaceForReasoning
		}
		if quirk&^known != 0 && (quirk != useResponses || m.autoAPI) && complaint.pattern.MatchString(failed.body) {
			lessons = append(lessons, quirk)
		}
	}
	return lessons
}
