package delegation

import "github.com/parley-relay/parley/registry"

// Delegation manages the manifests and contracts of one relay.
type Delegation struct{ reg *registry.Registry }

// New returns a Delegation.
func New(reg *registry.Registry) *Delegation { return &Delegation{reg} }
