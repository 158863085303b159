package shop

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Drafts and favourites belong to whoever is asking. That comes from call.User, never from the model.

type draftText struct {
	Text string `json:"text" jsonschema:"minLength=1,maxLength=4000"`
}

type draftRef struct {
	ID int64 `json:"draft_id"`
}

type draft struct {
	ID   int64  `json:"draft_id"`
	Text string `json:"text"`
}

func (d *draft) columns() []any { return []any{&d.ID, &d.Text} }

type favourite struct {
	Order     int64 `json:"order_id"`
	Favourite bool  `json:"favourite"`
}

func (o *orderRef) columns() []any { return []any{&o.Order} }

type saved struct {
	Drafts     []draft    `json:"drafts"`
	Favourites []orderRef `json:"favourites"`
}

var savedFields = fields{
	"drafts": label("Drafts", "草稿"), "draft_id": label("Draft", "草稿编号"), "text": {Label: text("Text", "内容"), Multiline: true},
	"favourites": label("Favourites", "收藏"), "favourite": label("Favourite", "已收藏"), "order_id": orderID,
}

func (s *Shop) listSaved() tool.Definer {
	return tool.Func[struct{}, saved]{
		Name:        "list_saved",
		Description: "List the user's drafts and favourite orders.",
		Level:       tool.L1,
		Display:     tool.Display{Summary: text("List drafts and favourites", "查看草稿和收藏"), Fields: savedFields},
		Examples:    slices.Concat(en("show my drafts", "show my favourites", "show my favorites"), zh("查看草稿", "查看收藏", "我的草稿", "我的收藏")),
		Run: func(ctx context.Context, call tool.Call, _ struct{}) (out saved, err error) {
			out.Drafts, err = list[draft](ctx, s.db, "SELECT id, text FROM drafts WHERE owner = ? ORDER BY id DESC", call.User.Name)
			if err == nil {
				out.Favourites, err = list[orderRef](ctx, s.db, "SELECT order_id FROM favourites WHERE owner = ? ORDER BY order_id", call.User.Name)
			}
			return out, err
		},
	}
}

func (s *Shop) saveDraft() tool.Definer {
	return tool.Func[draftText, draft]{
		Name:        "save_draft",
		Description: "Save a draft reply. Nothing is sent.",
		Level:       tool.L2,
		Idempotent:  true,
		Undo:        &tool.Undo{Tool: "discard_draft", Arguments: map[string]string{"draft_id": "/result/draft_id"}},
		Display:     tool.Display{Summary: text("Save a draft", "保存草稿"), Fields: savedFields},
		Examples:    slices.Concat(en("save a draft: {text}", "save a draft saying {text}"), zh("保存草稿：{text}", "存草稿：{text}")),
		Run: once(s.db, func(ctx context.Context, tx *sql.Tx, call tool.Call, in draftText) (_, after draft, err error) {
			after.Text = in.Text
			err = tx.QueryRowContext(ctx, "INSERT INTO drafts (owner, text) VALUES (?, ?) RETURNING id", call.User.Name, in.Text).Scan(&after.ID)
			return draft{}, after, err
		}),
	}
}

func (s *Shop) discardDraft() tool.Definer {
	return tool.Func[draftRef, draft]{
		Name:        "discard_draft",
		Description: "Discard one of the user's drafts.",
		Level:       tool.L2,
		Idempotent:  true,
		Undo:        &tool.Undo{Tool: "save_draft", Arguments: map[string]string{"text": "/result/text"}},
		Display:     tool.Display{Summary: text("Discard draft {draft_id}", "丢弃草稿 {draft_id}"), Fields: savedFields},
		Examples:    slices.Concat(en("discard draft {draft_id}", "delete draft {draft_id}"), zh("丢弃草稿{draft_id}", "删除草稿{draft_id}")),
		Run: once(s.db, func(ctx context.Context, tx *sql.Tx, call tool.Call, in draftRef) (_, discarded draft, err error) {
			discarded, err = one[draft](ctx, tx, fmt.Errorf("you have no draft %d; use list_saved", in.ID),
				"DELETE FROM drafts WHERE id = ? AND owner = ? RETURNING id, text", in.ID, call.User.Name)
			return draft{}, discarded, err
		}),
	}
}

var sameOrder = map[string]string{"order_id": "/arguments/order_id"}

func (s *Shop) addFavourite() tool.Definer {
	return tool.Func[orderRef, favourite]{
		Name:        "add_favourite",
		Description: "Add an order to the user's favourites.",
		Level:       tool.L2,
		Idempotent:  true,
		Undo:        &tool.Undo{Tool: "remove_favourite", Arguments: sameOrder},
		Display:     tool.Display{Summary: text("Add order {order_id} to favourites", "收藏订单 {order_id}"), Fields: savedFields},
		Examples: slices.Concat(
			starter("Add order 1004 to my favourites", en("add order {order_id} to my favourites", "add order {order_id} to my favorites",
				"favourite order {order_id}", "favorite order {order_id}")),
			starter("收藏订单 1004", zh("收藏订单{order_id}", "把订单{order_id}加入收藏")),
		),
		Run: once(s.db, func(ctx context.Context, tx *sql.Tx, call tool.Call, in orderRef) (before, after favourite, err error) {
			if _, err = readOrder(ctx, tx, in.Order); err == nil {
				// Succeeding without a change would offer an Undo that removes the earlier favourite.
				_, err = one[orderRef](ctx, tx, fmt.Errorf("order %d is already a favourite", in.Order),
					"INSERT OR IGNORE INTO favourites (owner, order_id) VALUES (?, ?) RETURNING order_id", call.User.Name, in.Order)
			}
			return favourite{in.Order, false}, favourite{in.Order, true}, err
		}),
	}
}

func (s *Shop) removeFavourite() tool.Definer {
	return tool.Func[orderRef, favourite]{
		Name:        "remove_favourite",
		Description: "Remove an order from the user's favourites.",
		Level:       tool.L2,
		Idempotent:  true,
		Undo:        &tool.Undo{Tool: "add_favourite", Arguments: sameOrder},
		Display:     tool.Display{Summary: text("Remove order {order_id} from favourites", "取消收藏订单 {order_id}"), Fields: savedFields},
		Examples: slices.Concat(
			en("remove order {order_id} from my favourites", "remove order {order_id} from my favorites"), zh("取消收藏订单{order_id}"),
		),
		Run: once(s.db, func(ctx context.Context, tx *sql.Tx, call tool.Call, in orderRef) (before, after favourite, err error) {
			_, err = one[orderRef](ctx, tx, fmt.Errorf("order %d is not a favourite", in.Order),
				"DELETE FROM favourites WHERE owner = ? AND order_id = ? RETURNING order_id", call.User.Name, in.Order)
			return favourite{in.Order, true}, favourite{in.Order, false}, err
		}),
	}
}
