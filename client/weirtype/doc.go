// Package weirtype holds the requests, results, errors and limits that the Go
// client, the HTTP API and the CLI share. It imports only the standard library.
//
// The json tags define the HTTP API's bodies and the CLI's --json output. The
// query and doc tags define the API's parameters and its OpenAPI document.
package weirtype
