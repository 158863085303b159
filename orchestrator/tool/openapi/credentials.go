package openapi

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	// Documents often list a credential as an ordinary parameter.
	credentialName   = regexp.MustCompile(`(?i)^(x[-_])?(authorization|((access|auth|api|private)[-_]?)?token|api[-_]?key|(client|app)[-_]?secret)$`)
	credentialHeader = regexp.MustCompile(`(?i)(^|-)(auth|secret|signature)(-|$)`)
	// Servers drop a repeat by such a header, so it must be unique to the call, not made up by a model.
	callIDHeader = regexp.MustCompile(`(?i)idempotency|request-?id$`)
	// These are the client's own, or decide how a request is routed or framed.
	reservedHeader = regexp.MustCompile(`(?i)^(accept(-encoding)?|content-(type|length)|cookie|host|connection|transfer-encoding|x-forwarded-.*|x-http-method-override)$`)
)

// findAPIKeys lists where the document's API key schemes put their keys.
func (s *spec) findAPIKeys() {
	for _, m := range cmp.Or(s.root.Get("securityDefinitions"), s.root.Get("components", "securitySchemes")).Entries() {
		if scheme, _ := s.follow(m.Value); scheme.Get("type").String() == "apiKey" {
			key := &input{name: scheme.Get("name").String(), in: place(scheme.Get("in").String())}
			key.fixed = cmp.Or(s.credential(key.name), s.credential(m.Key))
			s.apiKeys = append(s.apiKeys, key)
		}
	}
}

func (s *spec) credential(name string) *string {
	for key, value := range s.config.Credentials {
		if strings.EqualFold(key, name) {
			s.usedCredentials[key] = true
			return &value
		}
	}
	return nil
}

func (s *spec) sendsHeader(name string) bool {
	for key := range s.config.Headers {
		if strings.EqualFold(key, name) {
			return true
		}
	}
	return false
}

// withhold takes credentials out of the model's reach, leaving in the request's list what is offered.
func (s *spec) withhold(r *request) {
	var offered []*input
	fixed := slices.DeleteFunc(slices.Clone(s.apiKeys), func(key *input) bool { return key.fixed == nil })
	for _, in := range r.list {
		in.fixed = s.credential(in.name)
		switch {
		case slices.ContainsFunc(fixed, in.same), in.in == inHeader && (reservedHeader.MatchString(in.name) || s.sendsHeader(in.name)):
		case in.fixed != nil:
			fixed = append(fixed, in)
		case in.in == inHeader && callIDHeader.MatchString(in.name):
			r.callIDHeaders = append(r.callIDHeaders, in.name)
		case slices.ContainsFunc(s.apiKeys, in.same) || in.looksSecret():
			if !s.sendsHeader("Authorization") {
				s.advise("the parameter %q is a credential, so the model is not offered it; if the server needs it, set it under credentials", in.name)
			}
		default:
			offered = append(offered, in)
		}
	}
	r.list, r.fixed = offered, fixed
}

// looksSecret spares paths and JSON bodies, where a token is the thing acted on more often than not.
func (in *input) looksSecret() bool {
	return in.in != inPath && in.in != inJSON && credentialName.MatchString(in.name) || in.in == inHeader && credentialHeader.MatchString(in.name)
}
