package api

// EnvelopeVerdict is what the relay found of the signed envelope that a call carried.
type EnvelopeVerdict struct {
	Trusted bool `json:"trusted"`
}
