package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	headerTimeout  = 10 * time.Second
	requestTimeout = time.Minute
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
	// shutdownGrace is how long requests in progress may continue after the server stops.
	shutdownGrace = 5 * time.Second
)

// Address is where and how to listen. With a certificate, only HTTPS is served.
type Address struct {
	Listen            string
	CertFile, KeyFile string
}

// Listener is a bound socket.
type Listener struct {
	net.Listener
	tls *tls.Config
}

// Listen binds the address, so that a port in use or an invalid certificate is reported before anything starts.
func Listen(ctx context.Context, address Address) (*Listener, error) {
	l := &Listener{}
	if address.CertFile != "" || address.KeyFile != "" {
		cert := &certificate{certFile: address.CertFile, keyFile: address.KeyFile}
		if _, err := cert.getCertificate(nil); err != nil {
			return nil, err
		}
		l.tls = &tls.Config{GetCertificate: cert.getCertificate}
	}
	var err error
	if l.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address.Listen); err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return l, nil
}

// URL returns the listener's URL for clients on this host.
func (l *Listener) URL() string {
	scheme, addr := "http://", l.Addr().(*net.TCPAddr)
	if l.tls != nil {
		scheme = "https://"
	}
	if addr.IP.IsUnspecified() {
		return fmt.Sprintf("%slocalhost:%d", scheme, addr.Port)
	}
	return scheme + addr.String()
}

// Serve handles requests until ctx ends, and then waits up to shutdownGrace for those in progress.
func (l *Listener) Serve(ctx context.Context, handler http.Handler, logger *slog.Logger) error {
	server := &http.Server{
		Handler: handler, TLSConfig: l.tls, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	if l.tls == nil && !l.Addr().(*net.TCPAddr).IP.IsLoopback() {
		logger.Warn("tokens will cross the network unencrypted; set --tls-cert and --tls-key, or put a TLS proxy in front")
	}

	serveResult := make(chan error, 1)
	go func() {
		if l.tls != nil {
			serveResult <- server.ServeTLS(l.Listener, "", "")
		} else {
			serveResult <- server.Serve(l.Listener)
		}
	}()
	select {
	case err := <-serveResult:
		return fmt.Errorf("serve HTTP: %w", err)
	case <-ctx.Done():
	}

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
