package protocol

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// A2UI is the one version of surfaces that Parley serves and reads.
const A2UI = "0.8"

// Surface is an A2UI page, in the chapters' dialect: strings and lists are not wrapped.
type Surface struct {
	Version string `json:"version"`
	Begin   struct {
		Root string `json:"root"`
	} `json:"beginRendering"`
	Update struct {
		ID         string      `json:"surfaceId"`
		Components []Component `json:"components"`
	} `json:"surfaceUpdate"`
}

// Component has an id and exactly one of the other fields.
type Component struct {
	ID      string    `json:"id"`
	Column  *Group    `json:"Column,omitzero"`
	Row     *Group    `json:"Row,omitzero"`
	Card    *Card     `json:"Card,omitzero"`
	Text    *Text     `json:"Text,omitzero"`
	List    *List     `json:"List,omitzero"`
	Metric  *Metric   `json:"Metric,omitzero"`
	Badge   *Text     `json:"Badge,omitzero"`
	Divider *struct{} `json:"Divider,omitzero"`
}

// Group holds the ids of components.
type Group struct {
	Children []string `json:"children"`
}

// Card frames one component.
type Card struct {
	Child string `json:"child"`
}

// Text is a heading (h1 to h4), a body or a caption.
type Text struct {
	Text      string `json:"text"`
	UsageHint string `json:"usageHint,omitempty"`
}

// List holds lines of text.
type List struct {
	Items []string `json:"items"`
}

// Metric is a figure. Its value is a string or, from other servers, a number.
type Metric struct {
	Value json.RawMessage `json:"value"`
	Label string          `json:"label"`
}

// Markdown renders the surface. A component is shown once at most, so a cycle ends, and
// its text can neither become markup nor control a terminal.
func (s Surface) Markdown() string {
	unseen := map[string]Component{}
	for _, c := range s.Update.Components {
		unseen[c.ID] = c
	}
	var blocks []string
	for stack := []string{s.Begin.Root}; len(stack) > 0; {
		id := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		c := unseen[id]
		delete(unseen, id)
		children := c.children()
		for i := range children {
			stack = append(stack, children[len(children)-1-i])
		}
		if block := c.markdown(); block != "" {
			blocks = append(blocks, block)
		}
	}
	return strings.Join(blocks, "\n\n") + "\n"
}

func (c Component) children() []string {
	switch {
	case c.Column != nil:
		return c.Column.Children
	case c.Row != nil:
		return c.Row.Children
	case c.Card != nil:
		return []string{c.Card.Child}
	}
	return nil
}

var textFormats = map[string]string{"h1": "# %s", "h2": "## %s", "h3": "### %s", "h4": "#### %s", "caption": "*%s*"}

func (c Component) markdown() string {
	switch {
	case c.Text != nil && textFormats[c.Text.UsageHint] != "":
		return fmt.Sprintf(textFormats[c.Text.UsageHint], PlainMarkdown(c.Text.Text))
	case c.Text != nil:
		return PlainMarkdown(c.Text.Text)
	case c.Badge != nil:
		return "(" + PlainMarkdown(c.Badge.Text) + ")"
	case c.Metric != nil:
		value := string(c.Metric.Value)
		_ = json.Unmarshal(c.Metric.Value, &value) // a number stays as it is written
		return "**" + PlainMarkdown(c.Metric.Label) + ":** " + PlainMarkdown(value)
	case c.Divider != nil:
		return "---"
	case c.List != nil:
		lines := make([]string, len(c.List.Items))
		for i, item := range c.List.Items {
			lines[i] = "- " + PlainMarkdown(item)
		}
		return strings.Join(lines, "\n")
	}
	return ""
}

var (
	controls = regexp.MustCompile(`[\p{Cc}\x{2028}-\x{202e}\x{2066}-\x{2069}]+`)
	markup   = regexp.MustCompile("[\\\\`*_\\[\\]<>|~&]|^[#+=-]")
	ordinal  = regexp.MustCompile(`^(\d+)([.)](?: |$))`)
)

// PlainMarkdown returns one line of Markdown that reads as the text does.
func PlainMarkdown(text string) string {
	line := strings.TrimSpace(controls.ReplaceAllString(strings.ToValidUTF8(text, "?"), " "))
	return ordinal.ReplaceAllString(markup.ReplaceAllString(line, `\$0`), `$1\$2`)
}
