package finding

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/weirq/weir/internal/core/finding/parser"
	"github.com/weirq/weir/queries"
)

const dictionaryBatchSize = 5000

// findingEntry is the JSON that InsertFindings reads.
type findingEntry struct {
	parser.Package
	Advisory     string   `json:"advisory"`
	Aliases      []string `json:"aliases"`
	Severity     int      `json:"severity"`
	FixedVersion string   `json:"fixed_version"`
}

// entryID is the row type of FindPackageIDs and FindFindingIDs.
type entryID = struct {
	ID   int32
	Hash pgtype.UUID
}

func internPackages(ctx context.Context, db *queries.Queries, packages []parser.Package) ([]int32, error) {
	return internEntries(ctx, packages, db.FindPackageIDs, db.InsertPackages)
}

func internFindings(ctx context.Context, db *queries.Queries, findings []parser.Finding) ([]int32, error) {
	entries := make([]findingEntry, len(findings))
	for index, f := range findings {
		entries[index] = findingEntry{Package: f.Package, Advisory: f.ID, Aliases: f.Aliases, Severity: f.Severity.Rank(), FixedVersion: f.FixedVersion}
	}
	return internEntries(ctx, entries, db.FindFindingIDs, db.InsertFindings)
}

// internEntries returns the sorted ids of distinct entries, never nil, and inserts those
// that the dictionary lacks. It looks them up first, since a conflicting insert consumes an id.
func internEntries[Entry any, Row ~entryID](
	ctx context.Context, entries []Entry,
	findIDs func(context.Context, []pgtype.UUID) ([]Row, error), insert func(context.Context, []pgtype.UUID, []byte) error,
) ([]int32, error) {
	missing, err := indexByHash(entries)
	if err != nil {
		return nil, err
	}
	ids := make([]int32, 0, len(entries))
	// Concurrent transactions insert in the same order, so they cannot deadlock.
	hashes := slices.SortedFunc(maps.Keys(missing), func(a, b pgtype.UUID) int { return bytes.Compare(a.Bytes[:], b.Bytes[:]) })
	for batch := range slices.Chunk(hashes, dictionaryBatchSize) {
		for {
			rows, err := findIDs(ctx, batch)
			if err != nil {
				return nil, fmt.Errorf("look up dictionary entries: %w", err)
			}
			for _, row := range rows {
				ids = append(ids, entryID(row).ID)
				delete(missing, entryID(row).Hash)
			}
			if batch = slices.DeleteFunc(batch, func(hash pgtype.UUID) bool { return missing[hash] == nil }); len(batch) == 0 {
				break
			}
			array, err := encodeEntries(batch, missing)
			if err == nil {
				err = insert(ctx, batch, array)
			}
			if err != nil {
				return nil, fmt.Errorf("insert dictionary entries: %w", err)
			}
		}
	}
	slices.Sort(ids)
	return ids, nil
}

func indexByHash[Entry any](entries []Entry) (map[pgtype.UUID]*Entry, error) {
	byHash := make(map[pgtype.UUID]*Entry, len(entries))
	for index := range entries {
		text, err := json.Marshal(&entries[index])
		if err != nil {
			return nil, err
		}
		sum := sha256.Sum256(text)
		byHash[pgtype.UUID{Bytes: [16]byte(sum[:]), Valid: true}] = &entries[index]
	}
	return byHash, nil
}

// encodeEntries returns a JSON array in the order of hashes.
func encodeEntries[Entry any](hashes []pgtype.UUID, byHash map[pgtype.UUID]*Entry) ([]byte, error) {
	entries := make([]*Entry, len(hashes))
	for index, hash := range hashes {
		entries[index] = byHash[hash]
	}
	return json.Marshal(entries)
}
