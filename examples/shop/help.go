package shop

import (
	"context"
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

type helpSearch struct {
	Query string `json:"query" jsonschema:"minLength=1,maxLength=200" jsonschema_description:"A keyword, in English or Chinese."`
}

type article struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

func (a *article) columns() []any { return []any{&a.Title, &a.Text} }

func (s *Shop) searchHelp() tool.Definer {
	return tool.Func[helpSearch, []article]{
		Name:        "search_help",
		Description: "Search the help articles on refunds, shipping, addresses and warranty.",
		Level:       tool.L1,
		Display: tool.Display{
			Summary: text("Search the help for “{query}”", "在帮助中搜索“{query}”"),
			Fields:  fields{"query": label("Search for", "关键词"), "title": label("Title", "标题"), "text": label("Text", "内容")},
		},
		Examples: slices.Concat(
			en("search the help for {query}", "search the help articles for {query}", "what is the {query} policy", "what's the {query} policy"),
			zh("搜索帮助{query}", "在帮助中搜索{query}", "{query}政策是什么", "{query}政策"),
		),
		Run: func(ctx context.Context, _ tool.Call, in helpSearch) ([]article, error) {
			// Chinese has no spaces to split a question at, so the keywords are looked for in it.
			return list[article](ctx, s.db, `
				SELECT title, text FROM articles
				WHERE instr(lower(title || ' ' || text), lower(?1))
					OR EXISTS (SELECT 1 FROM json_each(keywords) WHERE instr(lower(?1), value))`, in.Query)
		},
		View: func(found []article) tool.Component { return articles(found) },
	}
}
