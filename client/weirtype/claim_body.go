package weirtype

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"
)

// This file holds the HTTP bodies of the scanners' routes. They differ from the Go
// types only where JSON has durations in seconds, or ids as strings.

// Seconds is a duration in JSON. It may have a fraction.
type Seconds float64

// ToSeconds converts duration.
func ToSeconds(duration time.Duration) Seconds { return Seconds(duration.Seconds()) }

// Duration converts s. A value that would overflow is clamped, and still exceeds every limit.
func (s Seconds) Duration() time.Duration {
	return time.Duration(min(max(s, -1e9), 1e9) * Seconds(time.Second))
}

// ID is a row's id in a JSON array. It is a string, since many parsers round numbers above 2^53.
type ID int64

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(id), 10), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error {
	value, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return fmt.Errorf("%.40q is not an id", text)
	}
	*id = ID(value)
	return nil
}

// ConvertEach returns convert(item) for each item. It is never nil, so an empty list encodes as [].
func ConvertEach[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// ClaimRequestBody is the JSON form of a ClaimRequest.
type ClaimRequestBody struct {
	ClaimRequest
	LeaseSeconds Seconds `json:"lease_seconds,omitempty" doc:"The default is 30."`
	WaitSeconds  Seconds `json:"wait_seconds,omitempty" doc:"How long to wait if nothing is due. The default is 0."`
}

// ToBody converts r.
func (r ClaimRequest) ToBody() ClaimRequestBody {
	return ClaimRequestBody{ClaimRequest: r, LeaseSeconds: ToSeconds(r.Lease), WaitSeconds: ToSeconds(r.Wait)}
}

// ToRequest converts b.
func (b ClaimRequestBody) ToRequest() ClaimRequest {
	b.Lease, b.Wait = b.LeaseSeconds.Duration(), b.WaitSeconds.Duration()
	return b.ClaimRequest
}

// AckBody is the JSON form of an Ack. It embeds Claim, so that a script can return a claim unmodified.
type AckBody struct {
	Claim
	Outcome      Outcome         `json:"outcome" enum:"done,retry,failed,released"`
	Result       json.RawMessage `json:"result,omitempty" doc:"Any JSON value, stored with the attempt."`
	ReportSHA256 string          `json:"report_sha256,omitempty" doc:"From the report's upload. The claim is rejected if no such report is stored."`
	Delay        Seconds         `json:"delay_seconds,omitempty" doc:"The minimum delay before a released or retried row is due."`
}

// ToBody converts a.
func (a Ack) ToBody() AckBody {
	return AckBody{Lease: a.Lease, Outcome: a.Outcome, Result: a.Result, ReportSHA256: a.ReportSHA256, Delay: ToSeconds(a.Delay)}
}

// ToAck converts b.
func (b AckBody) ToAck() Ack {
	return Ack{Lease: b.Lease, Outcome: b.Outcome, Result: b.Result, ReportSHA256: b.ReportSHA256, Delay: b.Delay.Duration()}
}

// ReceiptBody is the JSON form of a Receipt.
type ReceiptBody struct {
	Accepted []ID `json:"accepted" nullable:"false"`
	Rejected []ID `json:"rejected" nullable:"false" doc:"The lease has expired, the token does not match, or report_sha256 is not stored. Nothing was changed."`
}

// ToBody converts r.
func (r Receipt) ToBody() ReceiptBody {
	toID := func(id int64) ID { return ID(id) }
	return ReceiptBody{Accepted: ConvertEach(r.Accepted, toID), Rejected: ConvertEach(r.Rejected, toID)}
}

// ToReceipt converts b.
func (b ReceiptBody) ToReceipt() Receipt {
	toInt := func(id ID) int64 { return int64(id) }
	return Receipt{Accepted: ConvertEach(b.Accepted, toInt), Rejected: ConvertEach(b.Rejected, toInt)}
}

// ContentBody is the JSON form of a Content.
type ContentBody struct {
	Content
	WaitSeconds Seconds `json:"wait_seconds,omitempty" doc:"Set when busy or submitted: release the claim with this delay."`
}

// ToBody converts c.
func (c Content) ToBody() ContentBody { return ContentBody{Content: c, WaitSeconds: ToSeconds(c.Wait)} }

// ToContent converts b.
func (b ContentBody) ToContent() Content {
	b.Wait = b.WaitSeconds.Duration()
	return b.Content
}

// ClaimsBody is the response to a claim request.
type ClaimsBody struct {
	Claims []Claim `json:"claims" nullable:"false"`
}

// CompleteBody ends claims.
type CompleteBody struct {
	Claims []AckBody `json:"claims" nullable:"false"`
}

// ExchangeBody ends claims and requests more.
type ExchangeBody struct {
	CompleteBody
	Next ClaimRequestBody `json:"next" doc:"It does not wait."`
}

// ExchangedBody is the response to an ExchangeBody.
type ExchangedBody struct {
	ReceiptBody
	ClaimsBody
}

// ExtendBody renews or reserves claims.
type ExtendBody struct {
	ClaimsBody
	Lease Seconds `json:"lease_seconds,omitempty" doc:"Counted from now. A renewal's default is 30; a reservation has none."`
}

// ScannerBody names a configured scanner.
type ScannerBody struct {
	Scanner string `json:"scanner"`
}

// SecretEnvBody names the environment variables that a scanner must not pass to its commands.
type SecretEnvBody struct {
	Names []string `json:"names" nullable:"false"`
}

// ContentRequestBody is the JSON form of a ContentRequest.
type ContentRequestBody struct {
	Claim
	Digest string `json:"digest" doc:"Names the bytes, such as sha256:…"`
}

// AcquireBody requests content leases.
type AcquireBody struct {
	Claims []ContentRequestBody `json:"claims" nullable:"false"`
}

// ContentsBody is the response to an AcquireBody.
type ContentsBody struct {
	Contents []ContentBody `json:"contents" nullable:"false" doc:"In the order of the request."`
}

// SubmitBody makes a content lease outlive its claim.
type SubmitBody struct {
	Claim
	TTL Seconds `json:"ttl_seconds" doc:"How long the result is awaited."`
}

// IngestBody delivers the result of submitted content.
type IngestBody struct {
	Digest string          `json:"digest"`
	Token  string          `json:"token" doc:"That of the claim that submitted the content."`
	Result json.RawMessage `json:"result,omitempty"`
}
