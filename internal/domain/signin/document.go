package signin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/domain/dial"
	"github.com/parley-relay/parley/internal/format/wire"
)

// A client may publish its metadata as a document, and give that URL as its id.
const (
	maxDocument  = 16 << 10
	documentLife = 10 * time.Minute
)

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
