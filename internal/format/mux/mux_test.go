package mux

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/parley-relay/parley/api"
)

// Whatever parses must parse to the same items once it is written again, and keep them when its buffer is reused.
func FuzzParse(f *testing.F) {
	f.Add([]byte("{\"id\":1,\"method\":\"POST\",\"path\":\"/v1/invoke\",\"authorization\":\"a\\nb\"}\n{\"input\":1}\n{\"id\":1,\"cancel\":true}\n\n"))
	f.Add([]byte("{\"id\":2}\r\nbody\r\n{\"id\":3}\n"))
	f.Add([]byte("\n\n"))
	f.Fuzz(func(t *testing.T, message []byte) {
		var first, second []Item[api.SocketRequest]
		buffer := bytes.Clone(message)
		if Parse(buffer, func(item Item[api.SocketRequest]) { first = append(first, item) }) != nil {
			return
		}
		clear(buffer)
		var again bytes.Buffer
		for _, item := range first {
			item.writeTo(&again)
			if !bytes.Contains(message, item.Body) {
				t.Errorf("the body %q is not in the message", item.Body)
			}
		}
		if err := Parse(again.Bytes(), func(item Item[api.SocketRequest]) { second = append(second, item) }); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(first, second, cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
	})
}
