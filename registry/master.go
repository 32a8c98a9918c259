package registry

import "github.com/parley-relay/parley/internal/auth"

// Master returns the key that seals the secrets in a record.
func (v *Viewer) Master() *auth.MasterKey { return v.registry.Master }
