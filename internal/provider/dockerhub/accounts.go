package dockerhub

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/provider/login"
)

// getBearer returns a bearer for the first account that the Hub has not rejected.
// Any other failure, in particular a rate limit, leaves the later accounts untried.
func (c *client) getBearer(ctx context.Context) (*bearer, error) {
	credentials := login.ReadCredentials(c.source)
	if b := c.current.Load(); b.isUsable() && slices.Contains(credentials, b.credential) {
		return b, nil
	}
	var earliest *provider.Failure // the rejection whose cooldown ends first
	for _, credential := range credentials {
		b, err := c.logins.getBearer(ctx, credential, c.logIn)
		if !login.IsRejected(err) {
			c.current.Store(b)
			return b, err
		}
		if failure := provider.AsFailure(err); earliest == nil || failure.RetryAfter < earliest.RetryAfter {
			earliest = failure
		}
	}
	if earliest == nil {
		return nil, &provider.Failure{Category: provider.NoCredentials}
	}
	return nil, earliest
}

func (c *client) logIn(ctx context.Context, credential login.Credential) (*bearer, error) {
	// Every request waits on a login, so it uses discovery's higher priority in the budget.
	callerMeter := provider.GetMeter(ctx)
	ctx, loginMeter := provider.WithMeter(ctx, provider.Discovering)
	defer func() {
		for range loginMeter.Sent() {
			callerMeter.Count()
		}
	}()

	body, _ := json.Marshal(map[string]string{"identifier": credential.Username, "secret": credential.Secret}) // strings always encode
	var reply struct {
		AccessToken string `json:"access_token"`
	}
	if err := c.sendWithRetries(ctx, http.MethodPost, c.source.URL+"/v2/auth/token", "", body, &reply); err != nil {
		return nil, err
	}
	return newBearer(credential, reply.AccessToken)
}
