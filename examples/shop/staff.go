package shop

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// member is someone who works in the shop's back office. It is not a Countersign account.
type member struct {
	Name       string `json:"name" jsonschema:"minLength=1,maxLength=100" jsonschema_description:"The staff member's name."`
	Permission string `json:"permission" jsonschema:"enum=viewer,enum=editor,enum=manager"`
}

func (m *member) columns() []any { return []any{&m.Name, &m.Permission} }

var staffFields = fields{
	"name": locked(label("Staff member", "员工")),
	"permission": {Label: text("Permission", "权限"), Choices: choices{
		"viewer": text("Viewer", "只读"), "editor": text("Editor", "编辑"), "manager": text("Manager", "管理员"),
	}},
}

func (s *Shop) listStaff() tool.Definer {
	return tool.Func[struct{}, []member]{
		Name:        "list_staff",
		Description: "List the shop's staff and their permissions.",
		Level:       tool.L1,
		Display:     tool.Display{Summary: text("List the staff", "查看员工"), Fields: staffFields},
		Examples:    slices.Concat(en("list the staff", "show the staff", "show permissions"), zh("查看员工", "员工列表", "查看权限")),
		Run: func(ctx context.Context, _ tool.Call, _ struct{}) ([]member, error) {
			return list[member](ctx, s.db, "SELECT name, permission FROM staff ORDER BY name")
		},
	}
}

func (s *Shop) changePermission() tool.Definer {
	return tool.Func[member, member]{
		Name:        "change_permission",
		Description: "Set a staff member's permission.",
		Level:       tool.L3,
		Idempotent:  true,
		Display: tool.Display{
			Summary: text("Change {name}'s permission to {permission}", "将{name}的权限改为{permission}"),
			Fields:  staffFields,
		},
		Examples: slices.Concat(
			en("make {name} a {permission}", "change {name}'s permission to {permission}", "change the permission of {name} to {permission}"),
			zh("把{name}的权限改为{permission}", "将{name}的权限改为{permission}", "把{name}设为{permission}"),
		),
		Preview: preview(s.db, setPermission),
		Run:     once(s.db, setPermission),
	}
}

func setPermission(ctx context.Context, tx *sql.Tx, _ tool.Call, in member) (before, after member, err error) {
	before, err = one[member](ctx, tx, fmt.Errorf("nobody on the staff is called %q; use list_staff", in.Name),
		"SELECT name, permission FROM staff WHERE name = ?", in.Name)
	if err != nil {
		return before, after, err
	}
	var managers int
	_, err = tx.ExecContext(ctx, "UPDATE staff SET permission = ? WHERE name = ?", in.Permission, before.Name)
	if err == nil {
		err = tx.QueryRowContext(ctx, "SELECT count(*) FROM staff WHERE permission = 'manager'").Scan(&managers)
	}
	if err == nil && managers == 0 {
		err = fmt.Errorf("%s is the only manager; make someone else a manager first", before.Name)
	}
	return before, member{before.Name, in.Permission}, err
}
