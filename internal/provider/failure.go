package provider

import (
	"errors"
	"fmt"
	"time"
)

// Category is all that Weir logs or stores about why a provider request failed.
// The set is closed, so no credential, reply or repository name can leak through it.
type Category string

// The categories of failure.
const (
	NoCredentials     Category = "no_credentials"
	CredentialRefused Category = "credential_refused"
	Forbidden         Category = "forbidden"
	PolicyDenied      Category = "policy_denied"
	RateLimited       Category = "rate_limited"
	Cooldown          Category = "cooldown"
	NotFound          Category = "not_found"
	NoCatalog         Category = "no_catalog"
	DNS               Category = "dns"
	TLS               Category = "tls"
	Timeout           Category = "timeout"
	Network           Category = "network"
	ServerError       Category = "server_error"
	BadReply          Category = "bad_reply"
	UnsafeRedirect    Category = "unsafe_redirect"
	TokenService      Category = "token_service"
	InvalidName       Category = "invalid_name"
	Internal          Category = "internal"
)

// Failure is a provider error that is safe to log and store. It wraps nothing.
type Failure struct {
	Category Category
	// Status is the HTTP status, or 0 if there was no reply.
	Status int
	// RetryAfter is how long further requests will fail too, or 0 if unknown.
	RetryAfter time.Duration
	// Login is set if the login failed, so the request itself was not sent.
	Login bool
}

func (f *Failure) Error() string {
	if f.Status == 0 {
		return string(f.Category)
	}
	return fmt.Sprintf("%s (HTTP %d)", f.Category, f.Status)
}

// Exhausted reports whether the provider or the accounts are unavailable as a
// whole, so that any other request would fail the same way.
func (f *Failure) Exhausted() bool {
	switch f.Category {
	case NoCredentials, CredentialRefused, RateLimited, Cooldown:
		return true
	default:
		return false
	}
}

// MarkLoginFailure returns a copy of the Failure in err with Login set. It returns
// any other err, including nil, unchanged.
func MarkLoginFailure(err error) error {
	failure, ok := errors.AsType[*Failure](err)
	if !ok {
		return err
	}
	marked := *failure
	marked.Login = true
	return &marked
}

// AsFailure returns the Failure in err, or one of category Internal.
func AsFailure(err error) *Failure {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f
	}
	return &Failure{Category: Internal}
}
