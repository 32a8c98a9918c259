package manifest

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/format/wire"
)

const maxFile = 64 << 10

var errEmpty = errors.New("it is empty")

// Parse reads a manifest as its owner wrote it, in JSON or YAML, and checks its mandate.
// It refuses an unknown field, since a misspelt limit would otherwise be no limit.
func Parse(file []byte) (m api.Manifest, err error) {
	text := bytes.TrimSpace(wire.FileText(file))
	switch {
	case len(text) > maxFile:
		err = errors.New("it is larger than the limit of 64 KiB")
	case len(text) == 0:
		err = errEmpty
	case text[0] != '{':
		text, err = yamlToJSON(wire.FileText(file))
	}
	var given struct {
		api.Manifest
		SignedAt string `json:"signed_at"` // the relay replaces it, so any will do
	}
	if err == nil {
		err = cmp.Or(wire.UnmarshalExactly(text, &given), checkFilledIn(text))
	}
	m = given.Manifest
	if err != nil {
		return m, api.Errorf(api.InvalidRequest, "the manifest cannot be used: %.300v", err).
			WithHint("it has scopes, limits (max_meeting_minutes, max_commit_usd, quiet_hours), escalation, ramp, profiles and expires_at")
	}
	return m, CheckMandate(&m.Mandate)
}

// checkFilledIn refuses a field that was left blank, at any depth, which could mean none or nothing.
func checkFilledIn(text []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewReader(text))
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if token.Kind() != 'n' {
			continue
		}
		path := strings.Join(slices.Collect(decoder.StackPointer().Tokens()), ".")
		if path != "prev" { // which is null in a first version, as the relay shows it
			return fmt.Errorf("%s has no value; give it one, or remove it", path)
		}
	}
}
