package client

import "github.com/weirq/weir/internal/service"

// GetBackend gives contract tests the operations that only a worker calls.
func (c *Client) GetBackend() service.Backend { return c.backend }
