package server_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

// Who may use a route. The owner and the stranger both have the role user.
const (
	signedIn   = "owner stranger operator admin auditor"
	anyone     = "nobody disabled " + signedIn
	actors     = "owner stranger operator admin"
	owner      = "owner"
	tracers    = "owner admin"
	seeTheCall = "owner operator admin auditor"
	deciders   = "operator admin"
	auditors   = "admin auditor"
	admins     = "admin"
)

// access is who gets through to a route, what they get, and what to send. In a query or a body, a name
// such as :call stands for the same as in a path.
type access struct {
	who    string
	status int
	send   string // a query if it starts with ?, else JSON or a form
}

// routeAccess must name every route. Each is tried by everyone, about a chat of the owner's.
var routeAccess = map[string]access{
	"GET /healthz":          {anyone, 200, ""},
	"HEAD /healthz":         {anyone, 200, ""},
	"GET /readyz":           {anyone, 200, ""},
	"HEAD /readyz":          {anyone, 200, ""},
	"GET /static/:name":     {anyone, 404, ""},
	"GET /api/openapi.json": {anyone, 200, ""},

	"GET /signin":              {anyone, 200, "?code=:link"},
	"POST /signin":             {anyone, 303, "code=:link"},
	"POST /signout":            {anyone, 303, ""},
	"GET /signin/sso":          {anyone, 503, ""},
	"GET /signin/sso/callback": {anyone, 401, ""},

	"GET /api/me":                          {signedIn, 200, ""},
	"GET /api/tools":                       {signedIn, 200, ""},
	"GET /api/models":                      {signedIn, 200, ""},
	"GET /api/search":                      {signedIn, 200, "?q=refund"},
	"GET /api/sessions":                    {signedIn, 200, ""},
	"POST /api/sessions":                   {actors, 201, ""},
	"PATCH /api/sessions/:session":         {owner, 204, `{"title":"new"}`},
	"DELETE /api/sessions/:session":        {owner, 200, ""},
	"GET /api/sessions/:session/events":    {owner, 200, ""},
	"GET /api/sessions/:session/ws":        {owner, 101, ""},
	"POST /api/sessions/:session/messages": {owner, 202, `{"text":"hello"}`},
	"POST /api/sessions/:session/commands": {owner, 200, `{"type":"stop"}`},
	"GET /api/approvals":                   {signedIn, 200, ""},
	"GET /api/unknown":                     {signedIn, 200, ""},
	"POST /api/calls/:call/decision":       {deciders, 200, `{"type":"confirm","digest":":digest"}`},
	"POST /api/calls/:call/outcome":        {deciders, 409, `{"happened":true}`},
	"GET /api/grants":                      {signedIn, 200, ""},
	"DELETE /api/grants/:call":             {"owner " + deciders, 200, ""},

	"GET /":                              {actors, 200, ""},
	"GET /chats":                         {signedIn, 200, ""},
	"GET /switches":                      {signedIn, 200, ""},
	"POST /palette":                      {signedIn, 200, "{}"},
	"POST /palette/form":                 {actors, 200, `{"tool":"refund"}`},
	"GET /chat/:session":                 {owner, 200, ""},
	"GET /chat/:session/earlier":         {owner, 200, "?before=3"},
	"GET /chat/:session/ws":              {owner, 101, ""},
	"GET /chat/:session/export":          {owner, 200, "?format=md"},
	"POST /chat/:session/attachments":    {owner, 201, "text"},
	"GET /chat/:session/attachments/:id": {owner, 200, ""},
	"GET /trace/:session/:seq":           {tracers, 200, ""},
	"GET /trace/:session/:seq/round":     {tracers, 200, ""},
	"GET /trace/:session/:seq/request":   {tracers, 200, ""},

	"GET /calls/:call/form":        {seeTheCall, 200, ""},
	"POST /calls/:call/preview":    {deciders, 200, `{"digest":":digest","arguments":{"amount":4}}`},
	"GET /calls/:call/details":     {seeTheCall, 200, ""},
	"GET /calls/:call/result":      {seeTheCall, 200, ""},
	"GET /calls/:call/result.json": {seeTheCall, 200, ""},
	"GET /calls/:call/result.csv":  {seeTheCall, 200, "?at=/rows"},
	"GET /calls/:call/image":       {seeTheCall, 200, "?at=/photo"},
	"GET /inbox":                   {signedIn, 200, ""},
	"GET /inbox/:call":             {seeTheCall, 200, ""},
	"GET /inbox/live":              {signedIn, 101, "?queue=waiting"},
	"GET /inbox/count":             {signedIn, 101, ""},
	"GET /tools":                   {signedIn, 200, ""},

	"GET /embed.js":    {anyone, 200, ""},
	"GET /embed":       {anyone, 200, "?origin=" + hostOrigin},
	"POST /embed/pass": {anyone, 401, `{"token":"forged"}`},
	"POST /embed/chat": {signedIn, 200, `{"session":":session"}`},

	"GET /audit":              {auditors, 200, ""},
	"GET /audit/changes":      {auditors, 200, ""},
	"GET /audit/charts":       {auditors, 200, ""},
	"GET /audit/export.csv":   {auditors, 200, ""},
	"GET /audit/export.jsonl": {auditors, 200, ""},
	"GET /audit/:call":        {auditors, 200, ""},

	"GET /account":                {signedIn, 200, ""},
	"GET /account/password":       {signedIn, 200, ""},
	"POST /account/password":      {signedIn, 422, "password=short"},
	"POST /account/tokens":        {signedIn, 200, "label=new"},
	"POST /account/tokens/revoke": {owner, 303, "id=:token"},
	"POST /account/signout":       {signedIn, 303, ""},

	"GET /admin":                  {admins, 200, ""},
	"POST /admin":                 {admins, 200, "name=new&role=user"},
	"GET /admin/account":          {admins, 200, "?name=spare"},
	"POST /admin/account":         {admins, 303, "name=spare&role=user"},
	"POST /admin/account/link":    {admins, 200, "name=stranger"},
	"POST /admin/account/signout": {admins, 303, "name=spare"},
	"POST /admin/account/disable": {admins, 303, "name=spare"},
	"GET /admin/tokens":           {admins, 200, ""},
	"POST /admin/tokens":          {admins, 200, "name=owner"},
	"POST /admin/tokens/revoke":   {admins, 303, "id=:token"},
	"GET /admin/switches":         {admins, 200, ""},
	"POST /admin/switches":        {admins, 303, "name=dump&off=1"},
	"GET /admin/rules":            {admins, 200, ""},
}

// scene gives the owner a chat with an attachment, a call that has run under a new grant and one that
// waits. It returns what fills a route in.
func scene(t *testing.T, d *servertest.Desk, ownerClient, operator *servertest.Client) func(route, text string) string {
	t.Helper()
	chat := ownerClient.NewChat()
	ran := chat.Card(`note {"to":"private-argument"}`)
	operator.Post("/api/calls/"+ran.CallID+"/decision", frame{"type": "confirm", "digest": ran.Digest, "grant": true}).Is(200)
	round := chat.Await(event.ReplyFinished)
	waiting := chat.Card(`refund {"to":"private-argument"}`)
	var file event.Attachment
	chat.Post("/chat/"+chat.ID+"/attachments?name=a", "private-file").Is(201).Into(&file)
	names := []string{
		":session", chat.ID, ":seq", fmt.Sprint(round.Seq), ":id", file.ID, ":digest", waiting.Digest,
		":link", d.Issue("stranger", store.SignInLink), ":token", store.HashSecret(d.Issue("owner", store.APIToken)),
	}
	return func(route, text string) string {
		call := waiting
		if strings.Contains(route, "/result") || strings.HasSuffix(route, "/image") || strings.Contains(route, "/grants/") {
			call = ran
		}
		return strings.NewReplacer(append(names, ":call", call.CallID)...).Replace(text)
	}
}

func TestEveryRouteAsEveryone(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, embedConfig+fmt.Sprintf(`limits: {messages_per_minute: 10000, pending_per_user: 1000}
rules: [{tool: note, level: L3, grant: 1h}]
oidc: {issuer: "http://%s", client_id: test, default_role: user}`, servertest.FreeAddress(t)))
	ownerClient, operator := d.Add("owner", policy.RoleUser), d.Add("operator", policy.RoleOperator)
	for name, role := range map[string]policy.Role{"stranger": policy.RoleUser, "spare": policy.RoleUser, "admin": policy.RoleAdmin, "auditor": policy.RoleAuditor, "disabled": ""} {
		d.Add(name, role)
	}
	fill := scene(t, d, ownerClient, operator)

	var routes []string
	for _, r := range d.Routes() {
		routes = append(routes, r.Method+" "+r.Path)
	}
	slices.Sort(routes)
	for route := range routeAccess {
		if !slices.Contains(routes, route) {
			t.Errorf("routeAccess names %s, which is not a route", route)
		}
	}
	for _, route := range routes {
		want, listed := routeAccess[route]
		if !listed {
			t.Errorf("%s is new; add who may use it to routeAccess", route)
			continue
		}
		for who := range strings.FieldsSeq(anyone) {
			status, body := tryRoute(t, d, who, fill(route, route), fill(route, want.send), want.status == 101)
			admitted, signedOut := slices.Contains(strings.Fields(want.who), who), who == "nobody" || who == "disabled"
			switch {
			case route == "GET /" && who == "auditor" && status == 303: // to the record, since it cannot chat
			case admitted && status != want.status:
				t.Errorf("%s as %s: got %d, want %d: %.200s", route, who, status, want.status, body)
			case !admitted && (signedOut && status != 401 || !signedOut && status != 403 && status != 404):
				t.Errorf("%s as %s: got %d, want a refusal: %.200s", route, who, status, body)
			case (!admitted || signedOut || who == "stranger") && strings.Contains(body, "private-"):
				t.Errorf("%s showed %s the owner's content: %s", route, who, body)
			}
			if admitted && !strings.HasPrefix(route, "GET") && strings.Contains(route+want.send, ":") {
				fill = scene(t, d, ownerClient, operator) // this one may be used up
			}
		}
	}
}

func tryRoute(t *testing.T, d *servertest.Desk, who, route, send string, socket bool) (status int, body string) {
	t.Helper()
	c := servertest.NewClient(t, d.URL, "")
	if who != "nobody" {
		c = d.Browser(who)
	}
	defer c.Transport.CloseIdleConnections()
	method, path, _ := strings.Cut(route, " ")
	if strings.HasPrefix(send, "?") {
		path, send = path+send, ""
	} else if !strings.HasPrefix(send, "{") {
		c = c.With("Content-Type", "application/x-www-form-urlencoded")
	}
	if socket {
		_, status = c.Dial(path)
		return status, ""
	}
	answer := c.Do(method, path, send)
	return answer.Status, answer.Body
}
