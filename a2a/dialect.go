package a2a

// Dialect is a version of the protocol, as a peer really speaks it.
type Dialect string

// The dialects. V02 and V03 are the same on the wire. Hybrid is ChakraMCP's: it claims
// 0.3, has snake_case cards, and mixes 1.0's SendMessage with 0.3's states.
const (
	V02    Dialect = "0.2"
	V03    Dialect = "0.3"
	V10    Dialect = "1.0"
	Hybrid Dialect = "hybrid"
)

// tagged reports whether the dialect marks each object with a "kind".
func (d Dialect) tagged() bool { return d == V02 || d == V03 }

// Binding is the way that requests travel.
type Binding string

// The bindings that Parley speaks.
const (
	JSONRPC  Binding = "JSONRPC"
	HTTPJSON Binding = "HTTP+JSON"
)
