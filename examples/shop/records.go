package shop

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

type recordRef struct {
	Kind string `json:"kind" jsonschema:"enum=order,enum=customer"`
	ID   int64  `json:"id" jsonschema_description:"The order number or customer number."`
}

type recordState struct {
	recordRef
	Name  string `json:"name"`
	State string `json:"state"`

	dependents int
}

func (r *recordState) columns() []any { return []any{&r.Name, &r.dependents} }

// deletable holds each kind's statements, so that no argument ever becomes part of one.
var deletable = map[string]struct{ read, remove, dependents string }{
	"order": {
		"SELECT item, (SELECT count(*) FROM payments WHERE order_id = orders.id) FROM orders WHERE id = ?",
		"DELETE FROM orders WHERE id = ?", "payments",
	},
	"customer": {
		"SELECT name, (SELECT count(*) FROM orders WHERE customer = customers.id) FROM customers WHERE id = ?",
		"DELETE FROM customers WHERE id = ?", "orders",
	},
}

func (s *Shop) deleteRecord() tool.Definer {
	return tool.Func[recordRef, recordState]{
		Name:        "delete_record",
		Description: "Delete for good an order that has no payments, or a customer who has no orders.",
		Level:       tool.L3,
		Idempotent:  true,
		Display: tool.Display{
			Summary: text("Delete {kind} {id} for good", "永久删除{kind} {id}"),
			Fields: fields{
				"kind":  {Label: text("Record", "记录类型"), Locked: true, Choices: choices{"order": text("order", "订单"), "customer": text("customer", "顾客")}},
				"id":    locked(label("Number", "编号")),
				"name":  label("Name", "名称"),
				"state": {Label: text("State", "状态"), Choices: choices{"on_file": text("On file", "在册"), "deleted": text("Deleted", "已删除")}},
			},
		},
		Examples: slices.Concat(en("delete {kind} {id}"), zh("删除{kind}{id}", "把{kind}{id}删除"), given(`{"kind": "customer"}`, zh("删除客户{id}"))),
		Preview:  preview(s.db, erase),
		Run:      once(s.db, erase),
	}
}

func erase(ctx context.Context, tx *sql.Tx, _ tool.Call, in recordRef) (before, after recordState, err error) {
	kind := deletable[in.Kind]
	found, err := one[recordState](ctx, tx, fmt.Errorf("there is no %s %d; check the number", in.Kind, in.ID), kind.read, in.ID)
	if err != nil {
		return before, after, err
	}
	if found.dependents > 0 {
		return before, after, fmt.Errorf("%s %d has %s on file, so it must be kept", in.Kind, in.ID, kind.dependents)
	}
	_, err = tx.ExecContext(ctx, kind.remove, in.ID)
	return recordState{recordRef: in, Name: found.Name, State: "on_file"}, recordState{recordRef: in, Name: found.Name, State: "deleted"}, err
}
