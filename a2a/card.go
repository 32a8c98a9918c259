package a2a

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/parley-relay/parley/internal/format/wire"
)

// MaxCard is the largest card that is read, in bytes.
const MaxCard = 1 << 20

// Card is what a caller needs from an agent card of any dialect.
type Card struct {
	Name string `json:"name"`
	Interface
	Skills             []Skill  `json:"skills"`
	SecuritySchemes    []string `json:"security_schemes"`    // such as "bearer" or "apiKey in X-API-Key"
	WantsSecret        bool     `json:"wants_secret"`        // it asks for a credential other than a JWT
	RequiredExtensions []string `json:"required_extensions"` // which Parley does not speak
}

// Interface is where and how an agent is called.
type Interface struct {
	Endpoint  string  `json:"endpoint"`
	Binding   Binding `json:"binding"`
	Dialect   Dialect `json:"dialect"`
	Tenant    string  `json:"tenant,omitempty"`
	Streaming bool    `json:"streaming"`
	TextOnly  bool    `json:"text_only"` // it takes no JSON, so a language model is probably reading
}

// Skill is something that a card says its agent can do.
type Skill struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description"`
}

// The reasons for which a card is refused.
var (
	ErrNotACard           = errors.New("not-a-card")
	ErrNoEndpoint         = errors.New("no-endpoint")
	ErrBadURL             = errors.New("bad-url")
	ErrUnsupportedBinding = errors.New("unsupported-binding")
)

// ParseCard reads a card. It forgives whatever does not stop a call: either key style,
// unknown or mistyped fields, and missing modes or skills.
func ParseCard(data []byte) (Card, error) {
	data = wire.FileText(data)
	var doc object
	switch {
	case len(data) > MaxCard:
		return Card{}, fmt.Errorf("%w: it is larger than the limit of 1 MiB", ErrNotACard)
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")):
		return Card{}, fmt.Errorf("%w: it is an HTML page, not JSON", ErrNotACard)
	}
	if err := wire.UnmarshalLooselyWithin(data, &doc, maxReplyItems); err != nil {
		return Card{}, fmt.Errorf("%w: %w", ErrNotACard, err)
	}
	iface, err := chooseInterface(doc)
	if err != nil {
		return Card{}, err
	}
	capabilities := doc.object("capabilities")
	iface.Streaming = capabilities["streaming"] == true && iface.Dialect != Hybrid
	iface.TextOnly = takesOnlyText(doc)

	card := Card{Name: doc.text("name"), Interface: iface}
	card.SecuritySchemes, card.WantsSecret = readSecurity(doc)
	for _, skill := range doc.objects("skills") {
		card.Skills = append(card.Skills, Skill{skill.text("id"), skill.text("name"), skill.text("description")})
	}
	for _, extension := range capabilities.objects("extensions") {
		if extension["required"] == true {
			card.RequiredExtensions = append(card.RequiredExtensions, extension.text("uri"))
		}
	}
	return card, nil
}

// offers lists the card's interfaces in its order of preference.
func offers(doc object) []Interface {
	version := doc.text("protocolVersion")
	if versions := doc.texts("protocolVersions"); version == "" && len(versions) > 0 {
		version = versions[0]
	}
	var offered []Interface
	for _, entry := range doc.objects("supportedInterfaces") {
		dialect := dialectOf(cmp.Or(entry.text("protocolVersion"), version, string(V10)))
		if dialect == V03 && doc["supported_interfaces"] != nil {
			dialect = Hybrid
		}
		binding := bindingOf(cmp.Or(entry.text("protocolBinding"), entry.text("transport")))
		offered = append(offered, Interface{Endpoint: entry.text("url"), Binding: binding, Dialect: dialect, Tenant: entry.text("tenant")})
	}
	if len(offered) > 0 {
		return offered
	}
	dialect := dialectOf(cmp.Or(version, string(V02)))
	offered = append(offered, Interface{Endpoint: doc.text("url"), Binding: bindingOf(doc.text("preferredTransport")), Dialect: dialect})
	for _, entry := range doc.objects("additionalInterfaces") {
		offered = append(offered, Interface{Endpoint: entry.text("url"), Binding: bindingOf(entry.text("transport")), Dialect: dialect})
	}
	return offered
}

func chooseInterface(doc object) (Interface, error) {
	var badURL, unsupported error
	for _, offer := range offers(doc) {
		if offer.Endpoint == "" {
			continue
		}
		if offer.Binding != JSONRPC && (offer.Binding != HTTPJSON || offer.Dialect != V10) {
			unsupported = fmt.Errorf("%w: it offers %.40q at version %s, and Parley speaks JSONRPC, or HTTP+JSON from 1.0",
				ErrUnsupportedBinding, offer.Binding, offer.Dialect)
		} else if _, err := ParseURL(offer.Endpoint); err != nil {
			badURL = fmt.Errorf("%w: its endpoint %w", ErrBadURL, err)
		} else {
			return offer, nil
		}
	}
	return Interface{}, cmp.Or(badURL, unsupported, fmt.Errorf("%w: it has no url and no supportedInterfaces", ErrNoEndpoint))
}

// ParseURL accepts an absolute http or https URL with no credentials in it.
func ParseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err == nil && u.User != nil {
		return nil, fmt.Errorf("%.200q has a user name or password in it", u.Redacted())
	}
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || len(raw) > 2048 {
		return nil, fmt.Errorf("%.200q is not an absolute http or https URL", raw)
	}
	return u, nil
}

func dialectOf(version string) Dialect {
	rest, early := strings.CutPrefix(strings.TrimLeft(version, "vV "), "0.")
	switch minor, _, _ := strings.Cut(rest, "."); {
	case !early:
		return V10
	case minor == "1" || minor == "2":
		return V02
	}
	return V03
}

func bindingOf(name string) Binding {
	name = strings.ToUpper(name)
	switch name {
	case "", "JSON-RPC":
		return JSONRPC
	case "REST":
		return HTTPJSON
	}
	return Binding(name)
}

func takesOnlyText(doc object) bool {
	modes := doc.texts("defaultInputModes")
	for _, skill := range doc.objects("skills") {
		modes = append(modes, skill.texts("inputModes")...)
	}
	takes := func(words ...string) bool {
		return slices.ContainsFunc(modes, func(mode string) bool {
			return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(mode), word) })
		})
	}
	return takes("text") && !takes("json", "data", "*/*")
}

func readSecurity(doc object) (names []string, wantsSecret bool) {
	schemes := doc.object("securitySchemes")
	for _, key := range slices.Sorted(maps.Keys(schemes)) {
		scheme := schemes.object(key)
		kind := scheme.text("type")
		if kind == "" { // 1.0 and the hybrid nest a scheme under its type
			for wrapper := range scheme {
				if inner := schemes.object(key).object(wrapper); inner != nil {
					kind, scheme = strings.TrimSuffix(wrapper, "SecurityScheme"), inner
				}
			}
		}
		name := cmp.Or(strings.ToLower(scheme.text("scheme")), kind, "unknown")
		if header := scheme.text("name"); header != "" {
			name += " in " + header
		}
		if format := scheme.text("bearerFormat"); format != "" {
			name += " " + format
		}
		names = append(names, name)
	}
	takesJWT := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, "bearer JWT") })
	return names, len(names) > 0 && !takesJWT
}
