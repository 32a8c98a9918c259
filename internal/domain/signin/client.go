package signin

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/parley-relay/parley/api"
)

const (
	clientPrefix = "pc_"
	clientSeal   = "oauth client"

	maxClientName  = 80   // characters
	maxRedirects   = 10   // of one client
	maxClientBytes = 2048 // of its name and redirects together
)

// client is an application as the relay knows it. All are public: PKCE stands in for a secret.
type client struct {
	name      string
	publisher string
	redirects []string
}

// Register gives a client an id (RFC 7591). The id is the registration itself, sealed, so
// strangers can fill no table, and a host that comes back after a year is still known.
func (s *Service) Register(asked api.ClientMetadata) (api.ClientMetadata, error) {
	c, err := checkClient(asked)
	if err != nil {
		return api.ClientMetadata{}, err
	}
	sealed := s.reg.Master.Seal([]byte(c.name+"\n"+strings.Join(c.redirects, " ")), clientSeal)
	return api.ClientMetadata{
		ClientID: clientPrefix + base64.RawURLEncoding.EncodeToString(sealed), IssuedAt: s.reg.Clock.Now().Unix(),
		Name: c.name, RedirectURIs: c.redirects, AuthMethod: "none",
		GrantTypes: []string{api.CodeGrant, api.RefreshGrant, api.DeviceGrant}, ResponseTypes: []string{"code"},
	}, nil
}

func checkClient(m api.ClientMetadata) (client, error) {
	c := client{name: cmp.Or(plainName(m.Name), "an unnamed application"), redirects: m.RedirectURIs}
	switch {
	case len(c.redirects) == 0 && !slices.Contains(m.GrantTypes, api.DeviceGrant):
		return c, refuse("invalid_redirect_uri", "redirect_uris must hold at least one URI")
	case len(c.redirects) > maxRedirects || len(c.name)+len(strings.Join(c.redirects, " ")) > maxClientBytes:
		return c, refuse("invalid_client_metadata", "a client can have up to %d redirect URIs, in %d bytes", maxRedirects, maxClientBytes)
	}
	for _, uri := range c.redirects {
		if _, err := parseRedirect(uri); err != nil {
			return c, refuse("invalid_redirect_uri", "the redirect URI %.200q %v", uri, err)
		}
	}
	return c, nil
}

// plainName makes a stranger's name for itself one short line, with nothing that hides or reorders text.
func plainName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return strings.TrimSpace(fmt.Sprintf("%.*s", maxClientName, strings.Join(words, " ")))
}

// knownClient finds a client without fetching anything.
func (s *Service) knownClient(id string) (client, error) {
	if id == api.CLIClientID {
		return client{name: "Parley CLI", redirects: []string{api.CLIRedirectURI}}, nil
	}
	if encoded, ok := strings.CutPrefix(id, clientPrefix); ok {
		sealed, _ := base64.RawURLEncoding.DecodeString(encoded) // what is not base64 will not open
		if plain, err := s.reg.Master.Open(sealed, clientSeal); err == nil {
			name, redirects, _ := strings.Cut(string(plain), "\n")
			return client{name: name, redirects: strings.Fields(redirects)}, nil
		}
	}
	return client{}, refuse("invalid_client", "this relay did not issue that client_id; remove the server from the application and add it again")
}
