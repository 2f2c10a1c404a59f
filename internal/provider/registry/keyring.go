package registry

import (
	"context"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"

	"github.com/weirq/weir/internal/provider/login"
)

// helperTimeout bounds the wait for a credential helper, which may block on a prompt.
const helperTimeout = 30 * time.Second

// readCredentials returns the source's credentials in order of preference. The zero
// credential is anonymous: Docker's keychain can return it, accounts never do.
func (c *client) readCredentials(ctx context.Context) []authn.AuthConfig {
	if len(c.source.Accounts) == 0 {
		return c.readKeychain(ctx)
	}
	var credentials []authn.AuthConfig
	for _, credential := range login.ReadCredentials(c.source) {
		credentials = append(credentials, authn.AuthConfig{Username: credential.Username, Password: credential.Secret})
	}
	return credentials
}

// readKeychain returns nil if Docker's config or credential helper fails. The
// library cannot cancel a helper, so one that hangs keeps running.
func (c *client) readKeychain(ctx context.Context) []authn.AuthConfig {
	result := make(chan []authn.AuthConfig, 1)
	go func() {
		defer close(result)
		authenticator, err := authn.Resolve(ctx, authn.DefaultKeychain, c.registry)
		if err != nil {
			return
		}
		if credential, err := authn.Authorization(ctx, authenticator); err == nil {
			result <- []authn.AuthConfig{*credential}
		}
	}()
	select {
	case credentials := <-result:
		return credentials
	case <-time.After(helperTimeout):
	case <-ctx.Done():
	}
	return nil
}
