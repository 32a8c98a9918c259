package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2acrypto"

	"github.com/parley-relay/parley/internal/format/wire"
)

// Where an agent's card and its two bindings are, under the agent's URL.
const (
	CardPath     = "/.well-known/agent-card.json"
	JSONRPCPath  = "/a2a/jsonrpc"
	HTTPJSONPath = "/a2a/rest"
)

// describedSchema is the largest schema that goes in a skill's description.
const describedSchema = 4 << 10

// Listing is an agent as a relay publishes it. Nothing in it comes from a gateway's own card.
type Listing struct {
	Name        string
	Description string
	Provider    string
	RelayURL    string
	URL         string // the agent's, on the relay
	Tags        []string
	Offers      []Offer
	Modified    time.Time
}

// Offer is a capability, which a card shows as a skill.
type Offer struct {
	Name        string
	Description string
	InputSchema json.RawMessage
}

// Sign returns the listing as one card that 0.3 and 1.0 clients can both read.
//
// The official SDKs disagree on what a signature covers, so it has two. The first is over
// the card as served. The second is over its 1.0 fields alone, with no empty values.
func (l Listing) Sign(ctx context.Context, key SigningKey) (json.RawMessage, error) {
	signer, err := a2acrypto.NewSigner(a2acrypto.SignerConfig{PrivateKey: key.Private, KeyID: key.ID, JWKSURL: l.RelayURL + JWKSPath})
	if err != nil {
		return nil, err
	}
	const about = "An agent key from this relay, sent as a bearer token."
	scheme := fields{"scheme": "Bearer", "description": about}
	pure := l.current()
	pure["securitySchemes"] = fields{"parley": fields{"httpAuthSecurityScheme": scheme}}

	card := maps.Clone(pure)
	maps.Copy(card, fields{
		"skills":               l.skills(),
		"securitySchemes":      fields{"parley": fields{"httpAuthSecurityScheme": scheme, "type": "http", "scheme": "bearer", "description": about}},
		"securityRequirements": []fields{{"schemes": fields{"parley": fields{"list": []string{}}}}},

		"protocolVersion":                   "0.3.0",
		"url":                               l.URL + JSONRPCPath,
		"preferredTransport":                JSONRPC,
		"security":                          []fields{{"parley": []string{}}},
		"supportsAuthenticatedExtendedCard": true,
	})
	var signatures []fields
	for _, form := range []fields{card, pure} {
		signature, err := signer.Sign(ctx, wire.MustMarshal(form))
		if err != nil {
			return nil, fmt.Errorf("sign the card: %w", err)
		}
		signatures = append(signatures, fields{"protected": signature.Protected, "signature": signature.Signature})
	}
	card["signatures"] = signatures
	return wire.MustMarshal(card), nil
}

// current returns the fields that 1.0 knows, none of them empty.
func (l Listing) current() fields {
	offer := func(path string, binding Binding, version Dialect) fields {
		return fields{"url": l.URL + path, "protocolBinding": binding, "protocolVersion": version}
	}
	modes := []string{"application/json", "text/plain"}
	card := fields{
		"name":                l.Name,
		"description":         cmp.Or(l.Description, l.Name+", an agent of "+l.Provider+"."),
		"version":             "1.0." + fmt.Sprint(l.Modified.Unix()),
		"provider":            fields{"organization": l.Provider, "url": l.RelayURL},
		"supportedInterfaces": []fields{offer(JSONRPCPath, JSONRPC, V10), offer(HTTPJSONPath, HTTPJSON, V10), offer(JSONRPCPath, JSONRPC, V03)},
		"capabilities":        fields{"streaming": true, "pushNotifications": true, "extendedAgentCard": true},
		"defaultInputModes":   modes,
		"defaultOutputModes":  modes,
	}
	if len(l.Offers) > 0 {
		card["skills"] = l.skills()
	}
	return card
}

// skills puts each input schema in a description, since a skill has no field for one.
func (l Listing) skills() []fields {
	skills := make([]fields, len(l.Offers))
	room := MaxCard / 2
	for i, offer := range l.Offers {
		description := cmp.Or(offer.Description, offer.Name)
		if size := len(offer.InputSchema); size > len("{}") && size <= min(describedSchema, room) {
			description += "\n\nSend one data part that fits this JSON Schema: " + string(offer.InputSchema)
			room -= 2 * size
		}
		tags := l.Tags
		if len(tags) == 0 {
			tags = []string{offer.Name}
		}
		skills[i] = fields{"id": offer.Name, "name": offer.Name, "description": description, "tags": tags}
	}
	return skills
}
