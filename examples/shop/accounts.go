package shop

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// balances is the money in each account, by name.
type balances map[string]yuan

type account struct {
	name    string
	balance yuan
}

func (a *account) columns() []any { return []any{&a.name, &a.balance} }

var accountNames = choices{
	"operating": text("Operating", "运营账户"),
	"reserve":   text("Reserve", "备用金账户"),
	"marketing": text("Marketing", "营销账户"),
}

func accountFields() fields {
	all := fields{
		"from":   {Label: text("From", "转出账户"), Choices: accountNames, Locked: true},
		"to":     {Label: text("To", "转入账户"), Choices: accountNames, Locked: true},
		"amount": helped(money("Amount", "金额"), "In yuan.", "单位为元。"),
	}
	for name, wording := range accountNames {
		all[name] = money(wording["en"], wording["zh"])
	}
	return all
}

func readBalances(ctx context.Context, q querier) (balances, error) {
	accounts, err := list[account](ctx, q, "SELECT name, balance FROM accounts")
	all := balances{}
	for _, a := range accounts {
		all[a.name] = a.balance
	}
	return all, err
}

func (s *Shop) getBalances() tool.Definer {
	return tool.Func[struct{}, balances]{
		Name:        "get_balances",
		Description: "Read the balance of each of the shop's accounts.",
		Level:       tool.L1,
		Display:     tool.Display{Summary: text("Read the balances", "查看账户余额"), Fields: accountFields()},
		Examples:    slices.Concat(en("show the balances", "show account balances", "list accounts"), zh("查看账户余额", "查询余额", "账户余额")),
		Run: func(ctx context.Context, _ tool.Call, _ struct{}) (balances, error) {
			return readBalances(ctx, s.db)
		},
	}
}

type transferRequest struct {
	From   string `json:"from" jsonschema:"enum=operating,enum=reserve,enum=marketing"`
	To     string `json:"to" jsonschema:"enum=operating,enum=reserve,enum=marketing"`
	Amount yuan   `json:"amount" jsonschema_description:"In yuan."`
}

func (s *Shop) transferMoney() tool.Definer {
	return tool.Func[transferRequest, balances]{
		Name:        "transfer_money",
		Description: "Move money between two of the shop's accounts.",
		Level:       tool.L3,
		Idempotent:  true,
		Display: tool.Display{
			Summary: text("Transfer {amount} from {from} to {to}", "从{from}向{to}转账 {amount}"),
			Fields:  accountFields(),
		},
		Examples: slices.Concat(
			en("transfer {amount} from {from} to {to}", "move {amount} from {from} to {to}"),
			zh("从{from}向{to}转账{amount}", "从{from}转{amount}到{to}", "从{from}转账{amount}到{to}"),
			given(`{"from": "operating"}`, slices.Concat(en("transfer {amount} to {to}"), zh("向{to}转账{amount}", "转账{amount}到{to}"))),
		),
		Preview: preview(s.db, transfer),
		Run:     once(s.db, transfer),
	}
}

func transfer(ctx context.Context, tx *sql.Tx, _ tool.Call, in transferRequest) (before, after balances, err error) {
	all, err := readBalances(ctx, tx)
	switch {
	case err != nil:
		return nil, nil, err
	case in.From == in.To:
		return nil, nil, errors.New("the two accounts are the same; choose different ones")
	case in.Amount > all[in.From]:
		return nil, nil, fmt.Errorf("the %s account holds only ¥%s; transfer that much or less", in.From, all[in.From])
	}
	before = balances{in.From: all[in.From], in.To: all[in.To]}
	after = balances{in.From: all[in.From] - in.Amount, in.To: all[in.To] + in.Amount}
	for name, balance := range after {
		if _, err := tx.ExecContext(ctx, "UPDATE accounts SET balance = ? WHERE name = ?", balance, name); err != nil {
			return nil, nil, err
		}
	}
	return before, after, nil
}
