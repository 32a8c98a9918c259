package signin

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/dial"
	"github.com/parley-relay/parley/internal/wire"
)

const (
	clientPrefix = "pc_"
	clientSeal   = "oauth client"

	maxClientName  = 80   // characters
	maxRedirects   = 10   // of one client
	maxClientBytes = 2048 // of its name and redirects together
	maxDocument    = 16 << 10
	documentLife   = 10 * time.Minute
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

type fetchedClient struct {
	client
	at time.Time
}

// findClient also knows the clients whose id is the URL of their metadata document.
func (s *Service) findClient(ctx context.Context, id string) (client, error) {
	if !strings.HasPrefix(id, "https://") {
		return s.knownClient(id)
	}
	now := s.reg.Clock.Now()
	if cached, found := s.fetched.Get(id); found && now.Sub(cached.at) < documentLife {
		return cached.client, nil
	}
	c, err := s.fetchClient(ctx, id)
	if err != nil {
		return c, refuse("invalid_client", "the client's metadata document %.200q cannot be used: %.300v", id, err)
	}
	s.fetched.Add(id, fetchedClient{c, now})
	return c, nil
}

func (s *Service) fetchClient(ctx context.Context, id string) (client, error) {
	u, err := url.Parse(id)
	if err != nil || len(id) > maxClientBytes || len(u.Path) < 2 || u.User != nil || strings.Contains(id, "#") ||
		strings.Contains(u.Path+"/", "/../") || strings.Contains(u.Path+"/", "/./") {
		return client{}, errors.New("its URL must have a path, and no dot segments, user or fragment")
	}
	data, err := s.download(ctx, id)
	if err != nil {
		return client{}, err
	}
	var m api.ClientMetadata
	switch err := wire.Unmarshal(data, &m); {
	case err != nil:
		return client{}, err
	case m.ClientID != id:
		return client{}, errors.New("its client_id is not its own URL")
	case strings.HasPrefix(m.AuthMethod, "client_secret"):
		return client{}, errors.New("a published client cannot have a shared secret")
	}
	c, err := checkClient(m)
	c.publisher = asciiHost(u)
	return c, err
}

func (s *Service) download(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 8*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	resp, err := s.Documents.RoundTrip(req) // follows no redirect
	if errors.Is(err, dial.ErrRefused) {
		return nil, errors.New("it is not at a public address, and --allow-net does not apply to these documents")
	} else if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("its server answered HTTP %d", resp.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxDocument+1))
	if len(data) > maxDocument {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", maxDocument>>10)
	}
	return data, err
}
