//go:build chaos

package chaos

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirq/weir/client"
)

const (
	// staleAckAddressEnv makes the test binary a scanner of the database or server at that URL.
	staleAckAddressEnv   = "WEIR_CHAOS_SCAN"
	staleAckSeedEnv      = "WEIR_CHAOS_SCAN_SEED"
	staleAckReadyMessage = "scanning"
	staleAckConcurrency  = 8
	staleAckLease        = 1500 * time.Millisecond

	journalExtension = ".jsonl"
)

// journalEntry is a claim, or an acknowledgement that received a response.
type journalEntry struct {
	ID           int64          `json:"id,string"`
	Token        string         `json:"token,omitempty"`
	Outcome      client.Outcome `json:"outcome,omitempty"`
	ReportSHA256 string         `json:"report_sha256,omitempty"`
	SentAt       time.Time      `json:"sent_at,omitzero"`
	AnsweredAt   time.Time      `json:"answered_at,omitzero"`
	IsAccepted   bool           `json:"accepted,omitempty"`
}

// runStaleAckScanner tests the fences. It renews and acknowledges expired leases, repeats
// acknowledgements, and names reports whose upload failed. It returns only if it cannot start.
func runStaleAckScanner(address string) error {
	ctx := context.Background()
	seed, err := strconv.ParseUint(os.Getenv(staleAckSeedEnv), 10, 64)
	if err != nil {
		return err
	}
	var c *client.Client
	if strings.HasPrefix(address, "http") {
		c, err = client.Dial(address, os.Getenv("WEIR_TOKEN"))
	} else {
		c, err = client.Connect(ctx, address)
	}
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, staleAckReadyMessage)
	for index := range uint64(staleAckConcurrency) {
		go func() {
			for random := rand.New(rand.NewPCG(seed, index)); ; {
				scanBatch(ctx, c, random)
			}
		}()
	}
	select {}
}

func scanBatch(ctx context.Context, c *client.Client, random *rand.Rand) {
	claims, err := c.Claim(ctx, client.ClaimRequest{
		Scanner: "audit", Sources: []string{sourceOnce, sourceGrowing, sourceTeam, sourceBuilds, sourcePushed},
		Limit: 1 + random.IntN(6), Lease: staleAckLease, Wait: time.Second,
	})
	if err != nil || len(claims) == 0 {
		time.Sleep(200 * time.Millisecond)
		return
	}
	var (
		leases []client.Lease
		acks   []client.Ack
	)
	for _, claim := range claims {
		writeJournal(journalEntry{ID: claim.ID, Token: claim.Token})
		ack := client.Ack{Lease: claim.Lease, Outcome: client.Done, Result: fmt.Appendf(nil, `{"token": %q}`, claim.Token)}
		switch random.IntN(20) {
		case 0:
			ack.Outcome = client.Retry
		case 1:
			ack.Outcome, ack.Delay = client.Released, time.Second
		case 2, 3, 4, 5:
			_, _ = c.UploadReport(ctx, claim.Lease, bytes.NewReader(ack.Result))
			ack.ReportSHA256 = fmt.Sprintf("%x", sha256.Sum256(ack.Result))
		}
		leases, acks = append(leases, claim.Lease), append(acks, ack)
	}

	time.Sleep(pickDuration(random, 0, 100*time.Millisecond))
	if random.IntN(12) == 0 {
		// From just before the lease expires until after another scanner has claimed the rows.
		time.Sleep(pickDuration(random, staleAckLease-100*time.Millisecond, 2*staleAckLease))
	}
	if random.IntN(4) == 0 {
		_, _ = c.Renew(ctx, staleAckLease, leases...) // the observer records the effect
	}
	for !sendAcks(ctx, c, acks) || random.IntN(10) == 0 {
		time.Sleep(200 * time.Millisecond)
	}
}

func sendAcks(ctx context.Context, c *client.Client, acks []client.Ack) (hasResponse bool) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	sentAt := time.Now()
	receipt, err := c.Complete(ctx, acks...)
	if err != nil {
		return false
	}
	for _, ack := range acks {
		writeJournal(journalEntry{
			ID: ack.ID, Token: ack.Token, Outcome: ack.Outcome, ReportSHA256: ack.ReportSHA256,
			SentAt: sentAt, AnsweredAt: time.Now(), IsAccepted: slices.Contains(receipt.Accepted, ack.ID),
		})
	}
	return true
}

// writeJournal writes a line in one unbuffered call, so that a kill loses none.
func writeJournal(entry journalEntry) {
	if err := json.NewEncoder(os.Stdout).Encode(entry); err != nil {
		panic(err)
	}
}

func pickDuration(random *rand.Rand, minDuration, maxDuration time.Duration) time.Duration {
	return minDuration + time.Duration(random.Int64N(int64(maxDuration-minDuration)))
}
