// Package eventtest receives Weir's events on loopback.
package eventtest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
)

// Secret is the signing secret that a Receiver expects.
const Secret = "whsec_dGVzdC1zaWduaW5nLWtleS1vZi0zMi1ieXRlcy0wMTI="

// Request is one received POST.
type Request struct {
	MessageID string
	// Status is that of the Receiver's response.
	Status int
	weirtype.Event
	// Text is set by a Slack message.
	Text string `json:"text"`
}

// Receiver verifies each request that is not a Slack message with the Standard Webhooks library.
type Receiver struct {
	// URL has a path that stands for a secret.
	URL string

	mu       sync.Mutex
	status   int
	requests []Request
}

// StartReceiver returns a Receiver that responds with 200 until the test ends.
func StartReceiver(t testing.TB) *Receiver {
	t.Helper()
	verifier, err := standardwebhooks.NewWebhook(Secret)
	require.NoError(t, err)
	r := &Receiver{status: http.StatusOK}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, httpRequest *http.Request) {
		body, err := io.ReadAll(httpRequest.Body)
		if err != nil {
			return // the sender was killed
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		request := Request{MessageID: httpRequest.Header.Get("Webhook-Id"), Status: r.status}
		if assert.NoError(t, json.Unmarshal(body, &request)) && request.Text == "" {
			assert.NoError(t, verifier.Verify(body, httpRequest.Header))
		}
		r.requests = append(r.requests, request)
		w.Header().Set("Location", "/redirected")
		if r.status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1800")
		}
		w.WriteHeader(r.status)
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL + "/secret-path"
	return r
}

// SetStatus sets the status of later responses. A 429 has a Retry-After of 30 minutes.
func (r *Receiver) SetStatus(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// ListRequests returns the requests so far, in order of arrival.
func (r *Receiver) ListRequests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}
