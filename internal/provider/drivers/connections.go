package drivers

import (
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/weirq/weir/internal/base/tlsconfig"
)

// maxIdleConnsPerHost is enough for every resolver of a busy source to keep its connection.
const maxIdleConnsPerHost = 256

// newTransport returns a connection pool that trusts the system's authorities and,
// if caFile is set, those in it.
func newTransport(caFile string) (*http.Transport, error) {
	transport := &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout:    10 * time.Second,
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    maxIdleConnsPerHost,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
		// Without pings, requests would keep using a broken HTTP/2 connection.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
	if caFile == "" {
		return transport, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("read the system's certificates: %w", err)
	}
	if transport.TLSClientConfig, err = tlsconfig.Load(caFile, roots); err != nil {
		return nil, err
	}
	return transport, nil
}

// caVersion identifies the current content of a source's ca_file.
type caVersion struct {
	path             string
	size, modifiedAt int64
}

func getCAVersion(caFile string) caVersion {
	info, err := os.Stat(caFile)
	if err != nil {
		return caVersion{path: caFile} // newTransport reports the error.
	}
	return caVersion{path: caFile, size: info.Size(), modifiedAt: info.ModTime().UnixNano()}
}
