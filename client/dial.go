package client

import (
	"net/http"

	"github.com/weirq/weir/internal/apiclient"
)

// Dial returns a Client that calls a Weir server's HTTP API and needs no
// access to the database. Dial sends no request. The token comes from `weir token
// create`; one that is rejected, or whose role does not allow a call, causes an
// [InvalidError]. The client does not follow redirects.
func Dial(serverURL, token string, options ...DialOption) (*Client, error) {
	var opts apiclient.Options
	for _, option := range options {
		option(&opts)
	}
	server, err := apiclient.New(serverURL, token, opts)
	if err != nil {
		return nil, err
	}
	return &Client{backend: server}, nil
}

// DialOption configures the connection of [Dial].
type DialOption func(*apiclient.Options)

// WithCAFile trusts the CA certificates in the PEM file at path instead of the system's.
func WithCAFile(path string) DialOption { return func(o *apiclient.Options) { o.CAFile = path } }

// WithHTTPClient sends requests through c. Its Timeout, if any, must allow for long-polls of a minute.
func WithHTTPClient(c *http.Client) DialOption {
	return func(o *apiclient.Options) { o.HTTPClient = c }
}

// AllowPlainHTTP permits sending the token unencrypted to a host other than loopback.
func AllowPlainHTTP() DialOption { return func(o *apiclient.Options) { o.AllowPlainHTTP = true } }
