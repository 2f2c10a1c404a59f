// Package blob stores immutable byte streams by key, in PostgreSQL or, through s3blob, in S3.
package blob

import (
	"context"
	"errors"
	"io"
)

// ErrNotFound means that the store has no blob with that key.
var ErrNotFound = errors.New("the blob does not exist")

// Store holds blobs. A key is a UUID and is written once. Memory use does not depend on a blob's size.
type Store interface {
	// Put stores content, which is not empty. After an error, part of it may be stored.
	Put(ctx context.Context, key string, content io.ReadSeeker) error
	// Open returns the blob's content, or [ErrNotFound].
	Open(ctx context.Context, key string) (io.ReadCloser, error)
	// Delete removes the blob, and succeeds if there is none.
	Delete(ctx context.Context, key string) error
}
