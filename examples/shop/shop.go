// Package shop is Countersign's demo: the support desk of a small shop, on its own SQLite database.
//
// It also shows how to write tools. Each is a tool.Func whose argument struct supplies the schema,
// and none asks for approval itself: the orchestrator does that, going by levels and Rules.
// Start reading at refund.go.
package shop

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// SystemPrompt tells a model how to work at the desk.
const SystemPrompt = `You are the assistant of a shop's support desk. Use the tools for every fact and action; never guess.
Amounts are in yuan. To refund an order when no amount is given, call get_order, then refund its "refundable" amount.
Do not ask for confirmation: call the tool, and a person will approve it if needed.
Say that something was done only if its result says so. Answer briefly, in the user's language.
用户说中文时，请用中文回答。`

// Finance is the group that approves large amounts.
const Finance = "finance"

// Options changes the shop's defaults.
type Options struct {
	WeatherURL   string // base URL of Open-Meteo's forecast service
	GeocodingURL string // base URL of Open-Meteo's place search
}

// Shop is an open shop. It is safe for concurrent use.
type Shop struct {
	db      *sql.DB
	weather openMeteo
}

// Open opens shop.db in dir, creating it with sample data the first time.
func Open(ctx context.Context, dir string, opts Options) (*Shop, error) {
	db, err := openDatabase(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("open the demo shop in %s: %w; check that the folder is writable, or remove shop.db to start afresh", dir, err)
	}
	return &Shop{db, openMeteo{
		forecast:  cmp.Or(opts.WeatherURL, "https://api.open-meteo.com"),
		geocoding: cmp.Or(opts.GeocodingURL, "https://geocoding-api.open-meteo.com"),
	}}, nil
}

// Close closes the database.
func (s *Shop) Close() error { return s.db.Close() }

// Tools lists the desk's tools: reads, then light writes, then those that wait for a person.
func (s *Shop) Tools() []tool.Definer {
	return []tool.Definer{
		s.findOrders(), s.getOrder(), s.dailySales(), s.searchHelp(), s.weather.tool(),
		s.getBalances(), s.listStaff(), s.listSaved(),
		s.saveDraft(), s.discardDraft(), s.addFavourite(), s.removeFavourite(),
		s.refundOrder(), s.changeAddress(), s.transferMoney(), s.deleteRecord(), s.changePermission(),
	}
}

// Rules is the desk's policy. An L3 call that no rule matches needs one operator or admin.
// A rule has one wording for all readers, so these are in both of the desk's languages.
func (s *Shop) Rules() []policy.Rule {
	const tooLarge = "Amounts over ¥1,000,000 cannot be moved from the chat. 超过 ¥1,000,000 的款项不能在对话中办理。"
	finance := []string{Finance}
	return []policy.Rule{
		{Tool: "refund_order", When: "args.amount > 1000000", Deny: tooLarge},
		{Tool: "transfer_money", When: "args.amount > 1000000", Deny: tooLarge},
		{
			Name: "Refunds over ¥2,000 · 大额退款", Tool: "refund_order", When: "args.amount > 2000",
			Approvers: finance, Quorum: 2, ExcludeRequester: true,
		},
		{
			Name: "Transfers over ¥2,000 · 大额转账", Tool: "transfer_money", When: "args.amount > 2000",
			Approvers: finance, Quorum: 2, ExcludeRequester: true,
		},
		{Name: "Address changes · 修改地址", Tool: "change_address", Approvers: []string{policy.Requester}, Grant: time.Hour},
	}
}
