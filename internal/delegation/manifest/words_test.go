package manifest

import (
	"testing"

	"github.com/parley-relay/parley/api"
)

func TestANearMissThatWasSignedEarlierBinds(t *testing.T) {
	mandates := []api.Mandate{{Scopes: []string{"commit_finacial:never"}, Escalation: []string{"first-contact"}}}
	payment := api.Commitment{Tier: api.Binding, Terms: api.CommitmentTerms{Amount: new(api.USD(500))}}
	if _, denial := Judge(Case{Commitment: payment, Mandates: mandates}); denial == nil || denial.Code != api.ScopeForbidden {
		t.Errorf("a payment got %v, want it forbidden", denial)
	}
	holds, _ := Judge(Case{Commitment: api.Commitment{Tier: api.Information}, Mandates: mandates, FirstContact: true})
	if len(holds) != 1 || holds[0].Reason != api.Escalation {
		t.Errorf("a first contact got %v, want it held", holds)
	}
}
