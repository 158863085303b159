package shop

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

type salesPeriod struct {
	Days int `json:"days,omitzero" jsonschema:"minimum=1,maximum=90" jsonschema_description:"How many days, ending today. Default 14."`
}

type salesDay struct {
	Day     string `json:"day"`
	Sales   yuan   `json:"sales"`
	Refunds yuan   `json:"refunds"`
}

func (d *salesDay) columns() []any { return []any{&d.Day, &d.Sales, &d.Refunds} }

func (s *Shop) dailySales() tool.Definer {
	return tool.Func[salesPeriod, []salesDay]{
		Name:        "daily_sales",
		Description: "Total the sales and refunds of each recent day that had any.",
		Level:       tool.L1,
		Display: tool.Display{
			Summary: text("Read the daily sales", "查看每日销售额"),
			Fields:  fields{"days": label("Days", "天数"), "day": label("Day", "日期"), "sales": money("Sales", "销售额"), "refunds": money("Refunds", "退款额")},
			Chart:   &tool.Chart{Kind: "bar", X: "day", Y: []string{"sales", "refunds"}},
		},
		Examples: slices.Concat(
			starter("Chart the daily sales", en("chart the daily sales", "show the daily sales", "daily sales", "show sales",
				"show sales for the last {days} days")),
			starter("查看每日销售额", zh("查看每日销售额", "每日销售额", "查看销售额", "查看最近{days}天的销售额", "最近{days}天的销售额")),
		),
		Run: func(ctx context.Context, _ tool.Call, in salesPeriod) ([]salesDay, error) {
			return list[salesDay](ctx, s.db, `
				SELECT day, sum(max(amount, 0)), -sum(min(amount, 0)) FROM payments
				WHERE day > date('now', -? || ' days') GROUP BY day ORDER BY day`, cmp.Or(in.Days, 14))
		},
	}
}
