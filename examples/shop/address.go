package shop

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

type delivery struct {
	Order   int64  `json:"order_id" jsonschema_description:"The order number."`
	Address string `json:"address" jsonschema:"minLength=1,maxLength=200" jsonschema_description:"The whole new address."`
}

func (s *Shop) changeAddress() tool.Definer {
	return tool.Func[delivery, delivery]{
		Name:        "change_address",
		Description: "Change the delivery address of an order that has not shipped.",
		Level:       tool.L3,
		Idempotent:  true,
		Display: tool.Display{
			Summary: text("Send order {order_id} to {address}", "将订单 {order_id} 改寄到 {address}"),
			Fields:  fields{"order_id": locked(orderID), "address": helped(orderFields["address"], "The whole new address.", "完整的新地址。")},
		},
		Examples: slices.Concat(
			starter("Send order 1003 to 9 Willow Road, Suzhou", en("send order {order_id} to {address}", "ship order {order_id} to {address}",
				"change the address of order {order_id} to {address}", "change the address on order {order_id} to {address}",
				"change the address for order {order_id} to {address}", "change order {order_id} address to {address}")),
			starter("把订单 1006 的地址改为苏州市柳岸路 9 号", zh("把订单{order_id}的地址改为{address}", "把订单{order_id}的地址改成{address}",
				"将订单{order_id}的地址改为{address}", "修改订单{order_id}的地址为{address}", "订单{order_id}改寄到{address}")),
		),
		Preview: preview(s.db, readdress),
		Run:     once(s.db, readdress),
	}
}

func readdress(ctx context.Context, tx *sql.Tx, _ tool.Call, in delivery) (before, after delivery, err error) {
	o, err := readOrder(ctx, tx, in.Order)
	switch {
	case err != nil:
		return before, after, err
	case o.Status != "paid":
		return before, after, fmt.Errorf("order %d is already %s; only an order that is waiting to ship can get a new address", o.ID, o.Status)
	case strings.TrimSpace(in.Address) == "":
		return before, after, errors.New("the address is blank; give the whole new address")
	}
	_, err = tx.ExecContext(ctx, "UPDATE orders SET address = ? WHERE id = ?", in.Address, o.ID)
	return delivery{o.ID, o.Address}, in, err
}
