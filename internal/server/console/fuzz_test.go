package console

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/parley-relay/parley/internal/format/wire"
)

func FuzzNextStaysOnTheRelay(f *testing.F) {
	for _, seed := range []string{"/calls?x=1", "//other.test", `/\other.test`, "/a/../..", "https://other.test"} {
		f.Add(seed)
	}
	base := &url.URL{Scheme: "https", Host: "relay.test", Path: "/x/login"}
	f.Fuzz(func(t *testing.T, next string) {
		got, err := base.Parse("/x" + localPath(next))
		if err != nil || got.Host != base.Host || !strings.HasPrefix(got.Path, "/x/") {
			t.Errorf("%q leads to %v (%v)", next, got, err)
		}
	})
}

func FuzzFormsMakeValidJSON(f *testing.F) {
	f.Add(`{"properties":{"a":{"type":"integer"},"b\"":{"type":"string"},"c":true}}`, "1.10")
	f.Add(`{"properties":{"a":{"enum":[1,"x"]}}}`, `1},"b":{`)
	f.Fuzz(func(t *testing.T, schema, typed string) {
		showPayload(json.RawMessage(schema))
		form, fields := url.Values{}, fieldsOf(json.RawMessage(schema))
		for _, field := range fields {
			form.Set("field."+field.Name, typed)
			form.Set("most."+field.Name, typed)
		}
		if input, err := inputFrom(form, fields); err == nil && typed != "" && len(members(input)) != len(fields) {
			t.Errorf("%d fields make the input %s", len(fields), input)
		}
		if constraints, err := constraintsFrom(form); err == nil && constraints != nil {
			if _, err := wire.Compact(constraints); err != nil {
				t.Errorf("the constraints %s are %v", constraints, err)
			}
		}
	})
}
