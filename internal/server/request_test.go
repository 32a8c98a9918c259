package server_test

import (
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/client"
	. "github.com/parley-relay/parley/internal/testing/relaytest"
	"github.com/parley-relay/parley/internal/testing/storetest"
)

func TestRequestWithARepeatedKeyIsRefused(t *testing.T) {
	t.Parallel()
	w := New(t, storetest.Bolt)
	ada, bob := w.Friends("ada", "bob")
	bob.Allow(ada, "echo")
	for fields, code := range map[string]string{
		`"input":1,"input":2`: "invalid_request", `"input":{"a":1,"a":2}`: "invalid_input", `"commitment":{"tier":"T1","Tier":"T2"}`: "invalid_request",
	} {
		Contains(t, w.HTTP(ada.Key, "POST /v1/invoke", `{"agent":"bob-bot","capability":"echo",`+fields+`}`).Body, code)
	}
}

func TestClientDoesNotRetryWhatCannotWork(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(t.Output(), "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for url, says := range map[string]string{strings.TrimPrefix(untrusted.URL, "https://"): "https://", untrusted.URL: "cannot be trusted"} {
		for _, c := range []*client.Client{client.New(url, "key"), client.NewSocket(url).Client("key")} {
			Refused(t, Err(c.Call(t.Context(), api.InvokeRequest{})), api.InvalidRequest, says)
		}
	}
}
