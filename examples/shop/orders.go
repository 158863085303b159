package shop

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

type order struct {
	ID         int64  `json:"order_id"`
	Customer   string `json:"customer"`
	CustomerID int64  `json:"customer_id"`
	Item       string `json:"item"`
	Status     string `json:"status"`
	Address    string `json:"address"`
	Paid       yuan   `json:"paid"`
	Refunded   yuan   `json:"refunded"`
	Refundable yuan   `json:"refundable"`
}

func (o *order) columns() []any {
	return []any{&o.ID, &o.Customer, &o.CustomerID, &o.Item, &o.Status, &o.Address, &o.Paid, &o.Refunded, &o.Refundable}
}

var (
	orderID     = label("Order", "订单号")
	orderStatus = tool.Field{Label: text("Status", "状态"), Choices: choices{
		"paid":      text("Paid", "已付款"),
		"shipped":   text("Shipped", "已发货"),
		"delivered": text("Delivered", "已送达"),
		"refunded":  text("Refunded", "已退款"),
		"cancelled": text("Cancelled", "已取消"),
	}}
	orderFields = fields{
		"order_id": orderID, "status": orderStatus,
		"customer": label("Customer", "顾客"), "customer_id": label("Customer number", "顾客编号"),
		"item": label("Item", "商品"), "address": label("Address", "收货地址"),
		"paid": money("Paid", "实付"), "refunded": money("Refunded", "已退款"), "refundable": money("Refundable", "可退金额"),
	}
)

func readOrder(ctx context.Context, q querier, id int64) (order, error) {
	return one[order](ctx, q, fmt.Errorf("there is no order %d; check the number, or use find_orders", id), `
		SELECT o.id, c.name, c.id, item, status, address,
			coalesce(sum(max(amount, 0)), 0), coalesce(-sum(min(amount, 0)), 0), coalesce(sum(amount), 0)
		FROM orders o JOIN customers c ON c.id = o.customer LEFT JOIN payments ON order_id = o.id
		WHERE o.id = ? GROUP BY o.id`, id)
}

type orderRef struct {
	Order int64 `json:"order_id" jsonschema_description:"The order number."`
}

func (s *Shop) getOrder() tool.Definer {
	return tool.Func[orderRef, order]{
		Name:        "get_order",
		Description: "Read one order: status, address, amount paid and amount refundable.",
		Level:       tool.L1,
		Display:     tool.Display{Summary: text("Read order {order_id}", "查看订单 {order_id}"), Fields: orderFields},
		Examples: slices.Concat(
			en("show order {order_id}", "order {order_id}", "get order {order_id}", "read order {order_id}", "find order {order_id}",
				"check order {order_id}", "look up order {order_id}", "where is order {order_id}", "what is the status of order {order_id}"),
			zh("查看订单{order_id}", "查询订单{order_id}", "查订单{order_id}", "订单{order_id}", "订单{order_id}的状态"),
		),
		Run: func(ctx context.Context, _ tool.Call, in orderRef) (order, error) {
			return readOrder(ctx, s.db, in.Order)
		},
	}
}

type orderSearch struct {
	Customer string `json:"customer,omitzero" jsonschema:"maxLength=100" jsonschema_description:"Part of the customer's name."`
	Status   string `json:"status,omitzero" jsonschema:"enum=paid,enum=shipped,enum=delivered,enum=refunded,enum=cancelled"`
}

// orderLine is an order in a list, kept short to spare the model's context.
type orderLine struct {
	ID       int64  `json:"order_id"`
	Customer string `json:"customer"`
	Item     string `json:"item"`
	Status   string `json:"status"`
	Paid     yuan   `json:"paid"`
}

func (o *orderLine) columns() []any { return []any{&o.ID, &o.Customer, &o.Item, &o.Status, &o.Paid} }

func (s *Shop) findOrders() tool.Definer {
	return tool.Func[orderSearch, []orderLine]{
		Name:        "find_orders",
		Description: "List orders, optionally by customer or status.",
		Level:       tool.L1,
		Display:     tool.Display{Summary: text("Find orders", "查找订单"), Fields: orderFields},
		Examples: slices.Concat(
			starter("Show all orders", en("show all orders", "list all orders", "show orders", "list orders", "find orders", "orders",
				"find orders for {customer}", "show orders for {customer}", "find {status} orders", "show {status} orders", "list {status} orders")),
			starter("查看所有订单", zh("查看所有订单", "所有订单", "查看订单", "查询订单", "查找订单", "订单列表",
				"查看{customer}的订单", "查询{customer}的订单", "查找{customer}的订单", "查{customer}的订单",
				"查看{status}的订单", "查询{status}的订单", "查找{status}的订单", "查{status}的订单")),
		),
		Run: func(ctx context.Context, _ tool.Call, in orderSearch) ([]orderLine, error) {
			return list[orderLine](ctx, s.db, `
				SELECT o.id, name, item, status, coalesce(sum(max(amount, 0)), 0)
				FROM orders o JOIN customers c ON c.id = o.customer LEFT JOIN payments ON order_id = o.id
				WHERE instr(lower(name), lower(trim(?))) AND ? IN ('', status) GROUP BY o.id ORDER BY o.id`, in.Customer, in.Status)
		},
	}
}
