// Package api owns Parley's wire vocabulary: the requests and answers of the
// REST API, its error codes and its limits. The server and the client share it.
//
// The shapes are ChakraMCP's, so that its SDKs work unchanged. In that
// vocabulary the granter serves a call and the grantee makes it.
package api
