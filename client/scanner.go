package client

import "context"

// Scanner validates name against the configured scanners. An empty name selects the only
// configured scanner. Otherwise the error is an [InvalidError] that lists them.
func (c *Client) Scanner(ctx context.Context, name string) (string, error) {
	return c.backend.Scanner(ctx, name)
}

// SecretEnv returns the names of the environment variables in which the published
// config keeps account secrets, so that a scanner can omit them from its subprocesses.
func (c *Client) SecretEnv(ctx context.Context) ([]string, error) { return c.backend.SecretEnv(ctx) }
