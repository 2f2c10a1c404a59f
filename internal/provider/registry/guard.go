package registry

import (
	"net/http"
	"net/netip"
	"net/url"

	"github.com/weirq/weir/internal/provider"
)

// guard restricts where redirects and challenges can send a request or a credential.
type guard struct {
	base *url.URL
	// allowHTTP is the source's allow_http.
	allowHTTP bool
	next      http.RoundTripper
}

func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	original := req
	for original.Response != nil {
		original = original.Response.Request
	}
	isPlain := req.URL.Scheme != "https"
	if isSameOrigin(original.URL, req.URL) {
		// The request goes to the registry or its token service, and may carry a credential.
		if isPlain && !g.allowHTTP && req.URL.Hostname() != g.base.Hostname() {
			return rejectRequest(req, provider.TokenService)
		}
		return g.next.RoundTrip(req)
	}

	// Blobs are often redirected to a storage service. net/http would forward the
	// Authorization header to a subdomain or another port, and the body of a token
	// request, which contains the secret, to any host.
	address, _ := netip.ParseAddr(req.URL.Hostname())
	if isPlain && g.base.Scheme == "https" || req.Method == http.MethodPost || address.IsLinkLocalUnicast() {
		return rejectRequest(req, provider.UnsafeRedirect)
	}
	req = req.Clone(req.Context())
	req.Header.Del("Authorization")
	return g.next.RoundTrip(req)
}

func rejectRequest(req *http.Request, category provider.Category) (*http.Response, error) {
	if req.Body != nil {
		_ = req.Body.Close()
	}
	failure := &provider.Failure{Category: category}
	if req.Response != nil {
		failure.Status = req.Response.StatusCode
	}
	return nil, failure
}

func isSameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && a.Host == b.Host
}
