package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v4"

	"github.com/parley-relay/parley/internal/format/wire"
)

// plainNumber is a number that every reader takes the same way. To YAML, 060 is 48.
var plainNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`)

func yamlToJSON(text []byte) ([]byte, error) {
	var root yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&root)
	if errors.Is(err, io.EOF) {
		return nil, errEmpty
	}
	if err != nil {
		return nil, err
	}
	var more any
	if err := decoder.Decode(&more); !errors.Is(err, io.EOF) && (err != nil || more != nil) {
		return nil, errors.New("it holds more than one YAML document")
	}
	if err := checkPlain(&root); err != nil {
		return nil, err
	}
	var document map[string]any
	if err := root.Decode(&document); err != nil {
		return nil, err
	}
	if document == nil {
		return nil, errEmpty
	}
	return wire.Marshal(document)
}

// checkPlain refuses the parts of YAML that make a value something other than it looks.
func checkPlain(node *yaml.Node) error {
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.AliasNode || tag == "!!merge":
		return fmt.Errorf("line %d has an alias or a merge key (<<), which can override a limit unseen; write the values out", node.Line)
	case node.Style&yaml.TaggedStyle != 0:
		return fmt.Errorf("line %d has the tag %.40s; remove it", node.Line, tag)
	case (tag == "!!int" || tag == "!!float") && !plainNumber.MatchString(node.Value):
		return fmt.Errorf("line %d has the number %.40s, which YAML may read as another; write plain digits with no leading zero, as in 60", node.Line, node.Value)
	}
	for _, child := range node.Content {
		if err := checkPlain(child); err != nil {
			return err
		}
	}
	return nil
}
