package queue

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"slices"

	"github.com/weirq/weir/client/weirtype"

	"github.com/jackc/pgx/v5/pgtype"
)

const tokenBytes = len(pgtype.UUID{}.Bytes)

func newTokens(count int) []pgtype.UUID {
	random := make([]byte, count*tokenBytes)
	rand.Read(random)
	tokens := make([]pgtype.UUID, count)
	for i := range tokens {
		tokens[i] = pgtype.UUID{Bytes: [tokenBytes]byte(random[i*tokenBytes:]), Valid: true}
	}
	return tokens
}

func formatToken(token pgtype.UUID) string {
	var text [2 * tokenBytes]byte
	hex.Encode(text[:], token.Bytes[:])
	return string(text[:])
}

// parseToken returns NULL, which matches no lease, if text is malformed.
func parseToken(text string) pgtype.UUID {
	var token pgtype.UUID
	if len(text) == hex.EncodedLen(tokenBytes) {
		_, err := hex.Decode(token.Bytes[:], []byte(text))
		token.Valid = err == nil
	}
	return token
}

// fences is a batch of leases in the order in which their rows must be locked.
type fences struct {
	ids    []int64
	tokens []pgtype.UUID
	// order[i] is the index of the i-th lease in the caller's batch.
	order []int
}

func sortFences(count int, getLease func(int) weirtype.Lease) fences {
	f := fences{ids: make([]int64, count), tokens: make([]pgtype.UUID, count), order: make([]int, count)}
	for i := range f.order {
		f.order[i] = i
	}
	slices.SortFunc(f.order, func(a, b int) int { return cmp.Or(cmp.Compare(getLease(a).ID, getLease(b).ID), a-b) })
	for i, batchIndex := range f.order {
		lease := getLease(batchIndex)
		f.ids[i], f.tokens[i] = lease.ID, parseToken(lease.Token)
	}
	return f
}

// buildReceipt marks the leases at slots (indexed from 1) as accepted and the others as
// rejected, or the reverse if accept is false.
func (f fences) buildReceipt(slots []int32, accept bool) weirtype.Receipt {
	listed := make([]bool, len(f.ids))
	for _, slot := range slots {
		listed[slot-1] = true
	}
	r := weirtype.Receipt{Accepted: make([]int64, 0, len(f.ids))}
	for i, id := range f.ids {
		if listed[i] == accept {
			r.Accepted = append(r.Accepted, id)
		} else {
			r.Rejected = append(r.Rejected, id)
		}
	}
	return r
}
