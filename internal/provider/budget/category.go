package budget

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"

	"github.com/weirq/weir/internal/provider"
)

// categorize returns the cause of a request that got no reply. The error itself is
// dropped: it can contain the URL and what the server sent.
func categorize(err error) provider.Category {
	netErr, isNet := errors.AsType[net.Error](err)
	opErr, isOp := errors.AsType[*net.OpError](err)
	switch {
	case hasErrorType[*net.DNSError](err):
		return provider.DNS
	case hasErrorType[*tls.CertificateVerificationError](err), hasErrorType[tls.RecordHeaderError](err),
		isOp && opErr.Op == "remote error": // how crypto/tls reports the server's alert
		return provider.TLS
	case isNet && netErr.Timeout():
		return provider.Timeout
	default:
		return provider.Network
	}
}

func hasErrorType[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// ClassifyResult returns the category that is reported to an Observer.
func ClassifyResult(req *http.Request, resp *http.Response, err error) provider.Category {
	if err != nil {
		return provider.AsFailure(err).Category
	}
	// A registry tells a client how to log in by rejecting its first, anonymous request.
	challenge := resp.StatusCode == http.StatusUnauthorized && req.Method != http.MethodPost && req.Header.Get("Authorization") == ""
	if resp.StatusCode < http.StatusBadRequest || challenge {
		return ""
	}
	return provider.StatusFailure(resp.StatusCode).Category
}
