// Package schema owns checking payloads against the JSON Schemas that users supply.
// Neither is trusted: a schema reads no file or URL, and a check has a bounded cost.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/wire"
)

// None is the schema that accepts anything.
const None = "{}"

const location = "parley:///schema.json"

// Parse checks a schema and returns the form to store.
func Parse(raw json.RawMessage) (json.RawMessage, error) {
	text, err := wire.Compact(raw)
	switch {
	case err != nil:
		return nil, err
	case len(text) > api.MaxSchema:
		return nil, errors.New("it is larger than the limit of 256 KiB")
	case text[0] != '{':
		return nil, errors.New("it must be a JSON object")
	}
	_, err = compile(text)
	return text, err
}

// compiled holds, for each schema's text, a pool of *metered.
var compiled, _ = lru.New[string, *sync.Pool](4096) // only a size below 1 is an error

// Check reports where a payload fails a schema that has passed [Parse].
func Check(schema, payload json.RawMessage) error {
	if string(schema) == None {
		return nil
	}
	value, err := decode(payload)
	if err != nil {
		return err
	}
	pool, cached := compiled.Get(string(schema))
	if !cached {
		pool = new(sync.Pool)
		compiled.Add(string(schema), pool)
	}
	m, pooled := pool.Get().(*metered)
	if !pooled {
		if m, err = compile(schema); err != nil {
			return err
		}
	}
	defer pool.Put(m)
	return explain(m.validate(value, len(payload)))
}

func compile(text json.RawMessage) (*metered, error) {
	doc, err := decode(text)
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, doc); err != nil {
		return nil, err
	}
	root, err := compiler.Compile(location)
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, outsideRef(load.URL)
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, explain(invalid.Err)
	}
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), location, ""))
	}
	return meter(root)
}

func outsideRef(url string) error {
	return fmt.Errorf("it refers to %.200q, and a $ref or $schema outside the schema is never fetched; copy that part into $defs",
		strings.TrimPrefix(url, "parley:///"))
}

var english = message.NewPrinter(language.English)

// explain names the first few faults, each with its path.
func explain(err error) error {
	root, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	var faults []string
	var visit func(*jsonschema.ValidationError)
	visit = func(e *jsonschema.ValidationError) {
		if len(e.Causes) == 0 {
			faults = append(faults, fmt.Sprintf("at /%.200s: %.200s", strings.Join(e.InstanceLocation, "/"), e.ErrorKind.LocalizedString(english)))
		}
		for _, cause := range e.Causes {
			if len(faults) < 3 {
				visit(cause)
			}
		}
	}
	visit(root)
	return errors.New(strings.Join(faults, "; "))
}
