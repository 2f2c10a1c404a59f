package provider

import (
	"errors"

	"github.com/weirq/weir/internal/base/config"
)

// ErrNoLocalCredentials means that this node cannot run a task that another node dispatched.
var ErrNoLocalCredentials = errors.New("this node has no credentials for the source")

// Factory supplies a node's drivers.
type Factory interface {
	// For returns the driver of the named source. It sends no request.
	For(cfg *config.Config, source string) (Driver, error)
	// CheckCredentials returns nil if this process has an account for source, or needs none.
	CheckCredentials(source config.Source) error
	// FingerprintAccounts returns a value that changes with the source's credentials in this process.
	FingerprintAccounts(source config.Source) string
}
