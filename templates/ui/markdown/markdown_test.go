package markdown

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRender(t *testing.T) {
	for source, want := range map[string]string{
		"**金额：**300":                      "<strong>金额：</strong>300",
		"共**“三百”**元":                      "共<strong>“三百”</strong>元",
		"**金额:**300，**状态：**已退款":           "<strong>金额:</strong>300，<strong>状态：</strong>已退款",
		"f(**a) and g(**b)":               "f(**a) and g(**b)",
		"单价 * 数量 * 2":                     "单价 * 数量 * 2",
		"<b>x</b>":                        "&lt;b&gt;x&lt;/b&gt;",
		"<script>\nalert(1)\n</script>":   "<p>&lt;script&gt;<br>",
		"![chart](https://a.test/x.png)":  `rel="noopener noreferrer">chart</a>`,
		"![](https://a.test/x.png)":       `>https://a.test/x.png</a>`,
		"[x](javascript:alert(1))":        "<a>x</a>",
		"[x](JaVa&#115;cript:alert(1))":   "<a>x</a>",
		"<javascript:alert(1)>":           "<a>javascript:alert(1)</a>",
		`[x](https://a.test/"onclick="y)`: `href="https://a.test/%22onclick=%22y"`,
		"| a |\n|--:|\n| 1 |":             `<td align="right">1</td>`,
		"```go\nreturn \"<\"\n```":        `<code><span class="k">return</span> <span class="s">&#34;&lt;&#34;</span>`,
		"```<i>\n<u>\n```":                "<span>&lt;i&gt;</span>",
		"### Title":                       `<h2 class="h3">Title</h2>`,
	} {
		if got := Render(t.Context(), source); !strings.Contains(got, want) || strings.Contains(got, "<img") || strings.Contains(got, "style=") {
			t.Errorf("Render(%q) = %s\nwant it to contain %s", source, got, want)
		}
	}
}

// read plays a text to a Stream in pieces. It returns what the reader ends with, and the bytes sent.
func read(ctx context.Context, source string, size func() int) (html string, sent int) {
	var stream Stream
	var done strings.Builder
	var tail []string
	for source != "" {
		n := min(size(), len(source))
		stream.Write(source[:n])
		u := stream.Flush(ctx)
		if done.WriteString(u.Done); u.Plain == "" {
			tail = tail[:0]
		}
		source, tail, sent = source[n:], append(tail, u.Tail, u.Plain), sent+len(u.Done)+len(u.Tail)+len(u.Plain)
	}
	return done.String() + strings.Join(tail, ""), sent
}

func TestStreamedEqualsWhole(t *testing.T) {
	pieces := []string{
		"\n", "\n", "\n\n", "\r\n", " ", "  ", "    ", "\t", "word", "金额：", "**", "*", "_", "`", "```", "~~~", "# ", "#", "> ", "- ", "1. ", "2",
		"---", "===", "| a | b |\n", "|---|---|\n", "|", "[x](http://a.test)", "<b>", "\\",
	}
	rapid.Check(t, func(r *rapid.T) {
		source := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 50).Draw(r, "pieces"), "")
		size := rapid.IntRange(1, 12).Draw(r, "size")
		got, _ := read(t.Context(), source, func() int { return size })
		if want := Render(t.Context(), source); got != want {
			r.Fatalf("%q streamed:\n%s\nwhole:\n%s", source, got, want)
		}
	})
}

// longAnswers makes answers of one shape each, with numbered words.
func longAnswers(lines int) map[string]string {
	answers := map[string]string{}
	for name, shape := range map[string][2]string{
		"paragraphs": {"", "Here is **w%d** in a sentence.\n\n"},
		"one line":   {"", "here is w%d in a sentence, and "},
		"code":       {"Look:\n```text\n", "\tvalue := compute(w%d, 2) // x\n"},
		"list":       {"Look:\n", "1. item w%d of the list\n   - more\n"},
		"table":      {"Look:\n| a | b |\n|---|---|\n", "| w%d | something in a cell |\n"},
		"quote":      {"", "> quoted w%d in a sentence\n"},
	} {
		text := []byte(shape[0])
		for i := range lines {
			text = fmt.Appendf(text, shape[1], i)
		}
		answers[name] = string(text)
	}
	return answers
}

func TestLongAnswersStreamWholeAndInLinearBytes(t *testing.T) {
	word, size := regexp.MustCompile(`w\d+`), func() int { return 50 }
	short := longAnswers(200)
	for name, source := range longAnswers(2000) {
		got, sent := read(t.Context(), source, size)
		if !slices.Equal(word.FindAllString(got, -1), word.FindAllString(source, -1)) {
			t.Errorf("%s: words were lost, repeated or reordered", name)
		}
		if name == "table" && strings.Count(got, "<td>") != 4000 || name == "list" && strings.Count(got, "<li>") != 4000 {
			t.Errorf("%s: a part lost its shape", name)
		}
		if _, tenth := read(t.Context(), short[name], size); sent > 13*tenth {
			t.Errorf("%s: ten times the text took %d bytes, against %d", name, sent, tenth)
		}
	}
}

// About 20,000 tokens, four to a flush.
func BenchmarkStream(b *testing.B) {
	for name, source := range longAnswers(2500) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				read(b.Context(), source, func() int { return 16 })
			}
		})
	}
}
