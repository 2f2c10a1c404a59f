package server

import (
	"crypto/tls"
	"fmt"
	"sync"
	"time"
)

const reloadInterval = time.Minute

// certificate reloads its files, so that a renewal needs no restart.
type certificate struct {
	certFile, keyFile string

	mu       sync.Mutex
	current  *tls.Certificate
	loadedAt time.Time
}

// getCertificate keeps the last valid pair while the files are being replaced.
func (c *certificate) getCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.loadedAt) > reloadInterval {
		pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
		if err == nil {
			c.current = &pair
		} else if c.current == nil {
			return nil, fmt.Errorf("read the TLS certificate and key: %w", err)
		}
		c.loadedAt = time.Now()
	}
	return c.current, nil
}
