package apiclient

import (
	"crypto/x509"
	"net"
	"net/http"
	"time"

	"github.com/weirq/weir/internal/base/tlsconfig"
)

// maxIdleConnections exceeds the number of concurrent calls of one worker.
const maxIdleConnections = 32

// newTransport sets no response timeout, because long-polls and applies have no fixed duration.
// TCP keep-alive probes detect an unreachable server.
func newTransport(caFile string) (*http.Transport, error) {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: maxIdleConnections,
		IdleConnTimeout:     time.Minute,
	}
	if caFile == "" {
		return transport, nil
	}
	var err error
	if transport.TLSClientConfig, err = tlsconfig.Load(caFile, x509.NewCertPool()); err != nil {
		return nil, err
	}
	return transport, nil
}
