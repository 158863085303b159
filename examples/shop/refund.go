package shop

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// refundRequest is the schema that checks the model's arguments and draws the approver's form.
// The amount is required: if leaving it out meant "everything", no rule or approver could see it.
type refundRequest struct {
	Order  int64  `json:"order_id" jsonschema_description:"The order number."`
	Amount yuan   `json:"amount" jsonschema_description:"In yuan, at most the order's refundable amount."`
	Reason string `json:"reason,omitzero" jsonschema:"maxLength=500"`
}

type refundState struct {
	Order      int64  `json:"order_id"`
	Customer   string `json:"customer"`
	Status     string `json:"status"`
	Refunded   yuan   `json:"refunded"`
	Refundable yuan   `json:"refundable"`
}

func (s *Shop) refundOrder() tool.Definer {
	// With no amount in the message, the offline planner reads the order first, as a model would.
	const everything = `{"amount": {"$tool": "get_order", "member": "refundable"}}`
	return tool.Func[refundRequest, refundState]{
		Name:        "refund_order",
		Description: "Refund part or all of an order. If no amount was given, get it from get_order first.",
		Level:       tool.L3,
		Idempotent:  true,
		Display: tool.Display{
			Summary: text("Refund {amount} on order {order_id}", "为订单 {order_id} 退款 {amount}"),
			Fields: fields{
				"order_id": locked(orderID),
				"amount":   helped(money("Amount", "金额"), "At most what is still refundable.", "不能超过订单的可退金额。"),
				"reason":   label("Reason", "原因"),
				"customer": orderFields["customer"], "status": orderStatus,
				"refunded": orderFields["refunded"], "refundable": orderFields["refundable"],
			},
		},
		Examples: slices.Concat(
			starter("Refund order 1001", given(everything, en("refund order {order_id}", "refund order {order_id} in full",
				"refund order {order_id} because {reason}"))),
			starter("Refund ¥5,000 on order 1002", en("refund {amount} on order {order_id}", "refund {amount} for order {order_id}",
				"refund {amount} from order {order_id}", "refund order {order_id} {amount}", "refund order {order_id} for {amount}",
				"refund {amount} on order {order_id} because {reason}")),
			starter("给订单 1001 退款", given(everything, zh("给订单{order_id}退款", "为订单{order_id}退款", "订单{order_id}退款",
				"退款订单{order_id}", "订单{order_id}全额退款"))),
			starter("给订单 1002 退款 5000 元", zh("给订单{order_id}退款{amount}", "为订单{order_id}退款{amount}", "订单{order_id}退款{amount}",
				"订单{order_id}退{amount}", "给订单{order_id}退{amount}", "给订单{order_id}退款{amount}，原因是{reason}")),
		),
		Preview: preview(s.db, refund),
		Run:     once(s.db, refund),
	}
}

func refund(ctx context.Context, tx *sql.Tx, _ tool.Call, in refundRequest) (before, after refundState, err error) {
	o, err := readOrder(ctx, tx, in.Order)
	switch {
	case err != nil:
		return before, after, err
	case o.Refundable == 0:
		return before, after, fmt.Errorf("order %d has nothing left to refund", o.ID)
	case in.Amount > o.Refundable:
		return before, after, fmt.Errorf("order %d has only ¥%s left to refund; ask for that much or less", o.ID, o.Refundable)
	}
	before = refundState{o.ID, o.Customer, o.Status, o.Refunded, o.Refundable}
	after = refundState{o.ID, o.Customer, o.Status, o.Refunded + in.Amount, o.Refundable - in.Amount}
	if after.Refundable == 0 {
		after.Status = "refunded"
	}
	_, err = tx.ExecContext(ctx, "INSERT INTO payments (order_id, amount, reason) VALUES (?, ?, ?)", o.ID, -in.Amount, in.Reason)
	if err == nil {
		_, err = tx.ExecContext(ctx, "UPDATE orders SET status = ? WHERE id = ?", after.Status, o.ID)
	}
	return before, after, err
}
