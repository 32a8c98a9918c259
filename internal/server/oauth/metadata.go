package oauth

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/parley-relay/parley/api"
	"github.com/parley-relay/parley/internal/server/door"
)

const serverMetadataPath = "/.well-known/oauth-authorization-server"

// ResourceMetadataPath is where an endpoint is described, with the endpoint's own path after it.
const ResourceMetadataPath = "/.well-known/oauth-protected-resource"

// subject returns the path that a metadata request asks about. A relay whose public URL has
// a path is asked either under that path or, as the RFCs have it, with the path at the end.
func (o *endpoints) subject(v *door.Visit) string {
	path := strings.TrimSuffix("/"+v.Param("*"), "/")
	if public, err := url.Parse(o.Registry.PublicURL); err == nil && strings.HasPrefix(path+"/", public.Path+"/") {
		return path[len(public.Path):]
	}
	return path
}

// serverMetadata follows RFC 8414.
func (o *endpoints) serverMetadata(v *door.Visit, _ struct{}) (map[string]any, error) {
	if o.subject(v) != "" {
		return nil, echo.ErrNotFound
	}
	base := o.Registry.PublicURL
	return map[string]any{
		"issuer":                        base,
		"authorization_endpoint":        base + "/oauth/authorize",
		"token_endpoint":                base + "/oauth/token",
		"registration_endpoint":         base + "/oauth/register",
		"revocation_endpoint":           base + "/oauth/revoke",
		"device_authorization_endpoint": base + "/oauth/device_authorization",

		// Some hosts ask for every scope that is listed, so the one of `parley login` is not.
		"scopes_supported":                               []string{api.RelayScope},
		"response_types_supported":                       []string{"code"},
		"response_modes_supported":                       []string{"query"},
		"grant_types_supported":                          []string{api.CodeGrant, api.RefreshGrant, api.DeviceGrant},
		"code_challenge_methods_supported":               []string{"S256"},
		"token_endpoint_auth_methods_supported":          []string{"none"},
		"revocation_endpoint_auth_methods_supported":     []string{"none"},
		"client_id_metadata_document_supported":          true,
		"authorization_response_iss_parameter_supported": true,
	}, nil
}

// resourceMetadata follows RFC 9728. It describes an agent's endpoint whether or not the agent exists.
func (o *endpoints) resourceMetadata(v *door.Visit, _ struct{}) (map[string]any, error) {
	resource := o.Registry.PublicURL + cmp.Or(o.subject(v), "/mcp")
	if _, err := o.signIn.Endpoint(resource); err != nil {
		return nil, echo.ErrNotFound
	}
	return map[string]any{
		"resource":                 resource,
		"resource_name":            "Parley",
		"authorization_servers":    []string{o.Registry.PublicURL},
		"scopes_supported":         []string{api.RelayScope},
		"bearer_methods_supported": []string{"header"},
	}, nil
}
