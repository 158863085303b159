package tool_test

import (
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func TestSearchFindsAToolByAnyFormOfItsWords(t *testing.T) {
	var tools []tool.Definer
	for _, entry := range [][2]string{
		{"update-a-block", "Update a block."}, {"browser_click", "Perform a click."}, {"mergePullRequest", ""},
		{"create_directory", ""}, {"create_branch", ""}, {"ship_order", ""}, {"get_order", "查询订单"},
		{"list_categories", ""}, {"change_address", ""},
	} {
		tools = append(tools, tool.Tool{Name: entry[0], Description: entry[1], Run: echo})
	}
	set, err := tool.NewSet("shop", tools...)
	if err != nil {
		t.Fatal(err)
	}
	for query, want := range map[string]string{
		"clicking a button": "browser_click", "merging PRs": "mergePullRequest", "create dir": "create_directory",
		"shipped orders": "ship_order", "我的订单": "get_order", "category": "list_categories",
		"addresses": "change_address", "branches": "create_branch",
	} {
		if found := tool.Search(set.All(), query, 1); len(found) != 1 || found[0].Name != want {
			t.Errorf("%q does not find %s first", query, want)
		}
	}
	if found := tool.Search(set.All(), "a giraffe", 8); len(found) > 0 {
		t.Errorf("a filler found %s", found[0].Name)
	}
}
