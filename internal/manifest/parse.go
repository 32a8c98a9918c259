package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/wire"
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
	if err == nil {
		err = cmp.Or(wire.UnmarshalExactly(text, &m), checkFilledIn(text))
	}
	if err != nil {
		return m, api.Errorf(api.InvalidRequest, "the manifest cannot be used: %.300v", err).
			WithHint("it has scopes, limits (max_meeting_minutes, max_commit_usd, quiet_hours), escalation, ramp, profiles and expires_at")
	}
	return m, CheckMandate(&m.Mandate)
}

func yamlToJSON(text []byte) ([]byte, error) {
	var document map[string]any
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) || (err == nil && document == nil) {
		return nil, errEmpty
	} else if err != nil {
		return nil, err
	}
	var more any
	if err := decoder.Decode(&more); !errors.Is(err, io.EOF) && (err != nil || more != nil) {
		return nil, errors.New("it holds more than one YAML document")
	}
	return wire.Marshal(document)
}

// checkFilledIn refuses a limit that was left blank, which could mean none or nothing.
func checkFilledIn(text []byte) error {
	var m struct {
		Limits map[string]any `json:"limits"`
	}
	err := wire.Unmarshal(text, &m)
	for name, value := range m.Limits {
		if value == nil {
			return fmt.Errorf("limits.%s has no value; give it one, or remove it", name)
		}
	}
	return err
}
