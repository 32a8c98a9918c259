package relaytest

import (
	"net/http"
	"net/url"
	"strings"
)

// Session is an owner's browser, signed in to the console. It follows no redirect.
type Session struct {
	w      *World
	cookie string
}

// SignIn opens a session with the owner's password.
func (o *Owner) SignIn() Session {
	o.w.T.Helper()
	login := o.w.HTTP("", "POST /login", Form("email", o.Email, "password", Password))
	cookie, _, _ := strings.Cut(login.Header.Get("Set-Cookie"), ";")
	return Session{o.w, cookie}
}

// Open gets an address of the relay or, with fields in pairs of name and value, submits them to it.
func (s Session) Open(address string, fields ...string) Response {
	s.w.T.Helper()
	method := "GET "
	if fields != nil {
		method = "POST "
	}
	return s.w.HTTP("", method+strings.TrimPrefix(address, s.w.Server.URL()), Form(fields...), "Cookie", s.cookie)
}

// Allow answers a consent page with yes, and returns where the browser is sent.
func (s Session) Allow(address string, fields ...string) *url.URL {
	t := s.w.T
	t.Helper()
	resp := s.Open(address, append(fields, "answer", "allow")...)
	if resp.Status != http.StatusSeeOther {
		t.Fatalf("the consent page answered HTTP %d: %s", resp.Status, resp.Body)
	}
	return Must(url.Parse(resp.Header.Get("Location")))(t)
}

// Form encodes pairs of name and value.
func Form(fields ...string) string {
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return form.Encode()
}
