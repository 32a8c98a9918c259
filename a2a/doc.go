// Package a2a owns the A2A protocol as Parley speaks it: reading and publishing agent
// cards, calling a gateway ([Gateway]) and answering a client ([Inbound]) each in its own
// dialect, and minting and checking the JWT that goes with each call.
//
// A gateway written in Go needs only [Verifier]. The package links no database.
//
// The codec is Parley's own because payloads must keep their digits, and the
// official SDK's types round numbers.
package a2a
