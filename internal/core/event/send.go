package event

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/retryafter"
)

const (
	requestTimeout   = 20 * time.Second
	maxRetryAfter    = time.Hour
	maxResponseBytes = 64 << 10
)

// SendError means that a destination did not accept a request. Its text contains
// neither the URL, which is a secret, nor the response body.
type SendError struct {
	reason     string
	retryAfter time.Duration
}

func (e *SendError) Error() string { return e.reason }

// sendStandard posts one event, signed as the Standard Webhooks specification defines.
func (d *Deliverer) sendStandard(ctx context.Context, destination config.Destination, messageID string, event weirtype.Event) error {
	key, err := destination.ReadSigningKey()
	if err != nil {
		return &SendError{reason: err.Error()}
	}
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", messageID, timestamp, body)
	return d.post(ctx, destination, body, http.Header{
		"Webhook-Id":        {messageID},
		"Webhook-Timestamp": {timestamp},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	})
}

func (d *Deliverer) post(ctx context.Context, destination config.Destination, body []byte, header http.Header) error {
	address, err := destination.ReadURL()
	if err != nil {
		return &SendError{reason: err.Error()}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return &SendError{reason: "the URL is invalid"}
	}
	request.Header = header
	header.Set("Content-Type", "application/json")
	response, err := d.httpClient.Do(request)
	if err != nil {
		return cmp.Or[error](ctx.Err(), &SendError{reason: describeTransportError(err)})
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxResponseBytes) // so that the connection is reused
	if response.StatusCode/100 == 2 {
		return nil
	}
	retryAfter, _ := retryafter.Parse(response.Header.Get("Retry-After"), time.Now(), maxRetryAfter)
	return &SendError{
		reason:     fmt.Sprintf("the response was HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode)),
		retryAfter: retryAfter,
	}
}

// describeTransportError names the category of err, whose own text contains the URL.
func describeTransportError(err error) string {
	if _, isCertificate := errors.AsType[*tls.CertificateVerificationError](err); isCertificate {
		return "its TLS certificate is not trusted"
	}
	if _, isDNS := errors.AsType[*net.DNSError](err); isDNS {
		return "its host name does not resolve"
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("it did not respond within %s", requestTimeout)
	}
	return "the connection failed"
}
