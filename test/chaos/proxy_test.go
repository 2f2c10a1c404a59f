//go:build chaos

package chaos

import (
	"context"
	"net"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// proxy relays loopback connections, and fires triggers on matching traffic.
type proxy struct {
	address string
	// getBackend returns the address for the next connection, or "" if none is ready.
	getBackend func() string

	mu       sync.Mutex
	conns    map[net.Conn]struct{}
	triggers []*faultTrigger
}

// faultTrigger fires once, on a matching request. It assumes that a request is one write
// and that the response follows the commit.
type faultTrigger struct {
	request *regexp.Regexp
	// If response is set, a matching response is dropped and the connection is closed.
	// Otherwise the request is delayed until release is closed.
	response *regexp.Regexp
	release  chan struct{}
	fired    chan struct{}
}

func startProxy(t *testing.T, getBackend func() string) *proxy {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &proxy{address: listener.Addr().String(), getBackend: getBackend, conns: map[net.Conn]struct{}{}}
	t.Cleanup(func() {
		listener.Close()
		p.closeConnections()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relayConnection(client)
		}
	}()
	return p
}

func (p *proxy) relayConnection(client net.Conn) {
	defer client.Close()
	address := p.getBackend()
	if address == "" {
		return
	}
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		return
	}
	p.mu.Lock()
	p.conns[client] = struct{}{}
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		delete(p.conns, client)
		p.mu.Unlock()
	}()

	var pendingTrigger atomic.Pointer[faultTrigger]
	go func() {
		defer server.Close()
		copyFiltered(client, server, func(request []byte) bool {
			t := p.findTrigger(request)
			if t != nil && t.response == nil {
				if p.fireTrigger(t) {
					<-t.release
				}
				return true
			}
			pendingTrigger.Store(t)
			return true
		})
	}()
	copyFiltered(server, client, func(response []byte) bool {
		t := pendingTrigger.Swap(nil)
		return t == nil || !t.response.Match(response) || !p.fireTrigger(t)
	})
}

// copyFiltered copies until either side fails or shouldForward returns false.
func copyFiltered(from, to net.Conn, shouldForward func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !shouldForward(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// addTrigger adds a trigger. An empty responsePattern makes it delay the request.
func (p *proxy) addTrigger(requestPattern, responsePattern string) *faultTrigger {
	t := &faultTrigger{request: regexp.MustCompile(requestPattern), release: make(chan struct{}), fired: make(chan struct{})}
	if responsePattern != "" {
		t.response = regexp.MustCompile(responsePattern)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.triggers = append(p.triggers, t)
	return t
}

func (p *proxy) findTrigger(request []byte) *faultTrigger {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.triggers {
		if t.request.Match(request) {
			return t
		}
	}
	return nil
}

// waitForTrigger reports whether the trigger fired within timeout.
func (p *proxy) waitForTrigger(t *faultTrigger, timeout time.Duration) bool {
	select {
	case <-t.fired:
	case <-time.After(timeout):
	}
	return !p.removeTrigger(t)
}

// removeTrigger reports whether the trigger was still present.
func (p *proxy) removeTrigger(t *faultTrigger) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.triggers, t)
	if i >= 0 {
		p.triggers = slices.Delete(p.triggers, i, i+1)
	}
	return i >= 0
}

func (p *proxy) fireTrigger(t *faultTrigger) bool {
	isFirst := p.removeTrigger(t)
	if isFirst {
		close(t.fired)
	}
	return isFirst
}

// closeConnections closes every connection, and reports whether there was one.
func (p *proxy) closeConnections() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.conns {
		conn.Close()
	}
	return len(p.conns) > 0
}
