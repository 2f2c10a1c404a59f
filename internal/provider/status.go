package provider

import "net/http"

// StatusFailure returns the Failure for a reply with an unexpected status.
func StatusFailure(status int) *Failure {
	f := &Failure{Category: BadReply, Status: status}
	switch {
	case status == http.StatusUnauthorized:
		f.Category = CredentialRefused
	case status == http.StatusForbidden:
		f.Category = Forbidden
	case status == http.StatusNotFound:
		f.Category = NotFound
	case status == http.StatusRequestTimeout:
		f.Category = Timeout
	case status == http.StatusPreconditionFailed:
		f.Category = PolicyDenied // Weir sends no conditional request.
	case status == http.StatusTooManyRequests:
		f.Category = RateLimited
	case status >= http.StatusInternalServerError:
		f.Category = ServerError
	}
	return f
}
