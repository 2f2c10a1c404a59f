package weirtype

import (
	"errors"
	"fmt"
	"strings"
)

// InvalidError describes why a request was rejected. The request changed nothing,
// and the error is permanent: do not retry it.
type InvalidError struct {
	Reason string
	// Err is the sentinel error that classifies the rejection, or nil.
	Err error
}

func (e *InvalidError) Error() string { return e.Reason }

// Unwrap returns e.Err.
func (e *InvalidError) Unwrap() error { return e.Err }

// Forbiddenf returns an *InvalidError that wraps [ErrForbidden].
func Forbiddenf(format string, args ...any) error {
	return &InvalidError{Reason: fmt.Sprintf(format, args...), Err: ErrForbidden}
}

// Invalidf returns an *InvalidError.
func Invalidf(format string, args ...any) error {
	return &InvalidError{Reason: fmt.Sprintf(format, args...)}
}

// ErrLeaseLost means that a lease has ended or has another holder.
var ErrLeaseLost = errors.New("the lease was lost")

// ErrNotPublished means that the database has no configuration yet.
var ErrNotPublished = errors.New("no configuration has been published; run `weir serve` or `weir config apply --config FILE`")

// ErrUnknownSource means that no published configuration ever had the source.
var ErrUnknownSource = errors.New("unknown source")

// ErrSourceResumed means that another caller resumed a source while a pause waited for it to stop.
var ErrSourceResumed = errors.New("the source was resumed before it had stopped")

// ErrForbidden means that the caller's role or scope does not allow the operation.
var ErrForbidden = errors.New("forbidden")

// ErrUnknownScanner means that the published configuration does not have the scanner.
var ErrUnknownScanner = errors.New("unknown scanner")

// NewUnknownNameError returns an *InvalidError that wraps sentinel, which is
// [ErrUnknownSource] or [ErrUnknownScanner], and lists the valid names.
func NewUnknownNameError(sentinel error, name string, validNames []string) error {
	if len(validNames) == 0 {
		return &InvalidError{Reason: ErrNotPublished.Error(), Err: ErrNotPublished}
	}
	return &InvalidError{Reason: fmt.Sprintf("%v %.200q; expected one of: %s", sentinel, name, strings.Join(validNames, ", ")), Err: sentinel}
}

// ErrUnauthenticated means that a token or login is missing, unknown, expired or revoked.
var ErrUnauthenticated = errors.New("the token or login is missing, unknown, expired or revoked")
