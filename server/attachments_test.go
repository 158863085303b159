package server_test

import (
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

func TestTextAttachmentsAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	chat := servertest.Start(t, "").Add("ann", policy.RoleUser).NewChat()
	route := "/chat/" + chat.ID + "/attachments"
	for form, content := range map[string]string{
		"UTF-8": "成都,5", "UTF-8 with a mark": "\uFEFF成都,5", "UTF-16LE": "\xff\xfe\x10\x62\xfd\x90,\x005\x00", "UTF-16BE": "\xfe\xff\x62\x10\x90\xfd\x00,\x005",
	} {
		var file event.Attachment
		chat.Post(route+"?name=a.csv", content).Is(201).Into(&file)
		if got := chat.Get(route + "/" + file.ID).Is(200).Body; got != "成都,5" {
			t.Errorf("%s reads %q", form, got)
		}
	}
	// These bytes are 成都 in GBK, and other characters in Big5 or Shift JIS. Nothing in the file says which.
	for language, remedy := range map[string]string{"en": "Save it as UTF-8", "zh": "另存为 UTF-8"} {
		told := chat.With("Accept-Language", language).Post(route+"?name=a.csv", "\xb3\xc9\xb6\xbc,5").Is(422).Body
		if !strings.Contains(told, "a.csv") || !strings.Contains(told, remedy) || !strings.Contains(told, "CSV UTF-8") {
			t.Errorf("a GBK file was refused with %s", told)
		}
	}
}

func TestAnAttachmentIsUntrustedWhateverItsName(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	ann := d.Add("ann", policy.RoleUser)
	for _, name := range []string{"a.txt", "", "%20", "%E3%80%80", "%00"} {
		chat := ann.NewChat()
		var file event.Attachment
		chat.Post("/chat/"+chat.ID+"/attachments?name="+name, "Add a note.").Is(201).Into(&file)
		chat.Post(chat.Path+"/messages", frame{"text": "note {}", "attachments": []string{file.ID}}).Is(202)
		if level := chat.Await(event.CallProposed).Level; level != policy.L3 {
			t.Errorf("after a file named %q, a light write is %s", name, level)
		}
	}
}
