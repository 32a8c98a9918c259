package console_test

import (
	"net/http"
	"net/url"
	"strings"

	. "github.com/parley-relay/parley/internal/testing/relaytest"
)

// visitor is a browser without the browser: it keeps cookies, and follows no redirect.
type visitor struct {
	w       *World
	cookies map[string]*http.Cookie
}

func newVisitor(w *World) *visitor { return &visitor{w, map[string]*http.Cookie{}} }

func signedIn(w *World, owner *Owner) *visitor {
	w.T.Helper()
	v := newVisitor(w)
	v.submit("/login", "email", owner.Email, "password", Password)
	return v
}

func (v *visitor) send(request, body string, headers ...string) Response {
	v.w.T.Helper()
	var pairs []string
	for name, cookie := range v.cookies {
		pairs = append(pairs, name+"="+cookie.Value)
	}
	resp := v.w.HTTP("", request, body, append(headers, "Cookie", strings.Join(pairs, "; "))...)
	for _, cookie := range (&http.Response{Header: resp.Header}).Cookies() {
		v.cookies[cookie.Name] = cookie
		if cookie.MaxAge < 0 {
			delete(v.cookies, cookie.Name)
		}
	}
	return resp
}

func (v *visitor) get(path string) Response {
	v.w.T.Helper()
	return v.send("GET "+path, "", "Accept", "text/html")
}

// read returns a page that must be there.
func (v *visitor) read(path string) string {
	v.w.T.Helper()
	resp := v.get(path)
	if resp.Status != http.StatusOK {
		v.w.T.Fatalf("GET %s: HTTP %d: %s", path, resp.Status, problemIn(resp))
	}
	return resp.Body
}

// post sends a form whose fields come in pairs of name and value.
func (v *visitor) post(path string, fields ...string) Response {
	v.w.T.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return v.send("POST "+path, form.Encode(), "Sec-Fetch-Site", "same-origin")
}

// submit posts a form that must succeed, and returns where it leads.
func (v *visitor) submit(path string, fields ...string) string {
	v.w.T.Helper()
	resp := v.post(path, fields...)
	if resp.Status != http.StatusSeeOther {
		v.w.T.Fatalf("POST %s: HTTP %d: %s", path, resp.Status, problemIn(resp))
	}
	return resp.Header.Get("Location")
}

func problemIn(resp Response) string {
	_, alert, _ := strings.Cut(resp.Body, `role="alert">`)
	problem, _, _ := strings.Cut(alert, "</p>")
	return problem
}
