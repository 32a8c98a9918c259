package wire_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

func list(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

func members(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, `,"%d":0`, i)
	}
	return "{" + text.String()[1:] + "}"
}

func TestItemsAreCountedWhereTheyAreDecoded(t *testing.T) {
	const limit = 1000
	for name, c := range map[string]struct {
		document string
		into     any
		refused  bool
	}{
		"a list at the limit":     {list(`{"text":"a","media_type":"b"}`, limit), new([]api.Part), false},
		"a list past it":          {list("{}", limit+1), new([]api.Part), true},
		"many short lists":        {list(`{"parts":`+list("{}", 40)+"}", 40), new([]api.Message), true},
		"a map":                   {members(2 * limit), new(map[string]json.RawMessage), true},
		"untyped objects":         {list(members(40), 40), new(any), true},
		"untyped nesting":         {list(strings.Repeat("[", 50)+strings.Repeat("]", 50), 40), new(any), true},
		"a payload":               {`{"data":` + list("0", 10*limit) + "}", new(api.Part), false},
		"text that has commas in": {`{"text":"` + strings.Repeat(",", 10*limit) + `"}`, new(api.Part), false},
	} {
		err := wire.UnmarshalWithin([]byte(c.document), c.into, limit)
		if errors.Is(err, wire.ErrTooManyItems) != c.refused || (err != nil) != c.refused {
			t.Errorf("%s: got %v, want refused=%v", name, err, c.refused)
		}
	}
}

func TestCountingKeepsARequestStrict(t *testing.T) {
	request := `{"input":` + list("0", 2*api.MaxItems) + `,"expires":1}`
	err := wire.UnmarshalRequest([]byte(request), new(api.InvokeRequest))
	if err == nil || !strings.Contains(err.Error(), "not a known field") {
		t.Errorf("got %v, want the unknown field refused", err)
	}
}
