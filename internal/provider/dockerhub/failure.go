package dockerhub

import (
	"net/http"

	"github.com/weirq/weir/internal/provider"
)

// newBadReplyFailure is the failure of a 200 whose body does not match the route's schema.
func newBadReplyFailure() error {
	return &provider.Failure{Category: provider.BadReply, Status: http.StatusOK}
}

func isTransient(err error) bool {
	if err == nil {
		return false
	}
	switch f := provider.AsFailure(err); f.Category {
	case provider.ServerError, provider.Timeout, provider.Network:
		return f.RetryAfter == 0
	default:
		return false
	}
}
