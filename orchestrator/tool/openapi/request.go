package openapi

import (
	"bytes"
	"cmp"
	"context"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/httptool"
)

// request turns a call's arguments into an operation's request.
type request struct {
	inputs
	fixed         []*input // their values come from the configuration
	callIDHeaders []string
	endpoint      *httptool.Endpoint
}

func (r *request) check(args tool.Arguments) error {
	built, err := r.build(args)
	return cmp.Or(err, r.endpoint.Check(built.Values))
}

func (r *request) run(ctx context.Context, call tool.Call) (jsontext.Value, error) {
	built, err := r.build(call.Arguments)
	if err != nil {
		return nil, err
	}
	for _, name := range r.callIDHeaders {
		built.Header.Set(name, call.ID)
	}
	return r.endpoint.Send(ctx, call, built)
}

// draft is a request whose body is still in parts.
type draft struct {
	httptool.Request
	cookies, form httptool.Query
	members       []tool.Member
}

func (r *request) build(args tool.Arguments) (httptool.Request, error) {
	d := draft{Request: httptool.Request{Values: map[string]any{}, Header: http.Header{}}}
	for _, m := range tool.Members(args.JSON) {
		in := &input{name: m.Name, in: inJSON}
		if i := slices.IndexFunc(r.list, func(in *input) bool { return in.argument == m.Name }); i >= 0 {
			in = r.list[i]
		}
		if err := r.stays(in, m); err != nil {
			return d.Request, err
		}
		r.put(&d, in, m.Value)
	}
	for _, in := range r.fixed {
		r.put(&d, in, tool.String(*in.fixed))
	}
	if len(d.cookies) > 0 {
		d.Header.Set("Cookie", strings.Join(d.cookies, "; "))
	}
	r.finishBody(&d)
	return d.Request, nil
}

// stays refuses a value that would reach outside its own place in the request.
func (r *request) stays(in *input, m tool.Member) error {
	if in.in == inHeader && !httpguts.ValidHeaderFieldValue(strings.Join(in.style.texts(m.Value), ",")) {
		return httptool.Refuse(m.Name, "is sent as a header, so it cannot hold a line break or a control character")
	}
	if in.argument == "" && r.takes(m.Name) {
		return httptool.Refuse(m.Name, "is set by the tool itself; leave it out")
	}
	if in.style.spread {
		for _, inner := range tool.Members(m.Value) {
			if r.takes(inner.Name) || credentialName.MatchString(inner.Name) {
				return httptool.Refuse(m.Name, "cannot hold "+inner.Name+", which is another parameter")
			}
		}
	}
	return nil
}

func (r *request) takes(name string) bool {
	return slices.ContainsFunc(slices.Concat(r.list, r.fixed), func(in *input) bool { return strings.EqualFold(in.name, name) })
}

func (r *request) put(d *draft, in *input, value jsontext.Value) {
	addTo := func(pairs *httptool.Query) {
		in.style.write(in.name, value, func(name string, texts ...string) { pairs.Join(name, in.style.separator, texts...) })
	}
	switch {
	case in.in == inJSON:
		d.members = append(d.members, tool.Member{Name: in.name, Value: value})
	case in.in == inBody && r.isJSON():
		d.Body = value
	case value.Kind() == 'n':
	case in.in == inBody:
		d.Body = []byte(tool.Plain(value))
	case in.in == inPath:
		d.Values[in.name] = in.style.texts(value)
	case in.in == inHeader:
		d.Header.Set(in.name, strings.Join(in.style.texts(value), cmp.Or(in.style.separator, ",")))
	case in.in == inCookie && in.fixed != nil:
		d.cookies = append(d.cookies, in.name+"="+*in.fixed) // servers differ in what they unescape
	case in.in == inCookie:
		addTo(&d.cookies)
	case in.in == inForm:
		addTo(&d.form)
	default:
		addTo(&d.Query)
	}
}

func (r *request) finishBody(d *draft) {
	mediaType := r.mediaType
	switch {
	case strings.HasPrefix(mediaType, multipartType):
		d.Body, mediaType = multipartBody(d.form)
	case r.isForm():
		d.Body = []byte(d.form.String())
	case r.isJSON() && !slices.ContainsFunc(r.list, func(in *input) bool { return in.in == inBody }):
		d.Body = tool.Object(d.members)
	}
	if len(d.Body) > 0 {
		d.Header.Set("Content-Type", mediaType)
	}
}

// multipartBody ignores errors, since it unescapes what Query escaped and writes to memory.
func multipartBody(form httptool.Query) (body []byte, mediaType string) {
	var buffer bytes.Buffer
	w := multipart.NewWriter(&buffer)
	for _, pair := range form {
		name, value, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		value, _ = url.QueryUnescape(value)
		_ = w.WriteField(name, value)
	}
	_ = w.Close()
	return buffer.Bytes(), w.FormDataContentType()
}
