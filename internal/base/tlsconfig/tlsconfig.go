// Package tlsconfig builds a client's TLS configuration from a CA file.
package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// Load adds the PEM certificates in caFile to roots, and returns a configuration
// that trusts only roots.
func Load(caFile string, roots *x509.CertPool) (*tls.Config, error) {
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("read the CA file: %w", err)
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate", caFile)
	}
	return &tls.Config{RootCAs: roots}, nil
}
