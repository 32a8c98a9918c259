package api

import "time"

// Limits. Sizes are in bytes, after decompression.
const (
	MaxPayload   = 16 << 20  // one input or output
	MaxDepth     = 128       // nesting of any JSON value
	MaxItems     = 10_000    // parts, events and other items of lists and maps in one request, outside its payloads
	MaxSchema    = 256 << 10 // one input or output schema
	MaxOpenCalls = 10_000    // unfinished calls from one caller to one target
	MaxHops      = 8         // calls in one chain of parent_id
	MaxClaim     = 100       // calls in one answer from an inbox

	MaxWait      = 120 * time.Second // a caller's wait for a result
	MaxInboxWait = 25 * time.Second  // a worker's long poll; stock clients time out soon after
	MaxLease     = 24 * time.Hour
)
