package provider

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/jackc/pgx/v5/pgconn"
)

// RedactedError is an error that contains only fixed strings and codes.
type RedactedError string

func (c RedactedError) Error() string { return string(c) }

// Redact drops everything from err that a provider, a target or a secret could have written.
func Redact(err error) RedactedError {
	if c, ok := errors.AsType[RedactedError](err); ok {
		return c
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return RedactedError("database (SQLSTATE " + pgErr.Code + ")")
	}
	_, isNetworkError := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, context.DeadlineExceeded):
		return RedactedError(Timeout)
	case isNetworkError || errors.Is(err, io.ErrUnexpectedEOF):
		return "database_unreachable" // A provider's network errors arrive as Failures.
	default:
		return RedactedError(AsFailure(err).Error())
	}
}
