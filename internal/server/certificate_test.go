package server

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestCertificate_ReloadsCompletePair(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := &certificate{certFile: filepath.Join(dir, "cert.pem"), keyFile: filepath.Join(dir, "key.pem")}
	write := func(path, kind string, der []byte) {
		require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	}
	// issue writes a certificate, and returns the function that writes its key.
	issue := func(serial int64) func() {
		public, private, err := ed25519.GenerateKey(nil)
		require.NoError(t, err)
		template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
		cert, err := x509.CreateCertificate(nil, template, template, public, private)
		require.NoError(t, err)
		key, err := x509.MarshalPKCS8PrivateKey(private)
		require.NoError(t, err)
		write(c.certFile, "CERTIFICATE", cert)
		return func() { write(c.keyFile, "PRIVATE KEY", key) }
	}
	reloadSerialNumber := func() int64 {
		c.loadedAt = time.Time{}
		pair, err := c.getCertificate(nil)
		require.NoError(t, err)
		return pair.Leaf.SerialNumber.Int64()
	}

	_, err := c.getCertificate(nil)
	require.ErrorContains(t, err, "cert.pem")
	issue(1)()
	require.EqualValues(t, 1, reloadSerialNumber())
	writeKey := issue(2)
	require.EqualValues(t, 1, reloadSerialNumber())
	writeKey()
	require.EqualValues(t, 2, reloadSerialNumber())
}
