package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/queries"
)

const chunkSize = 1 << 20

// Postgres stores blobs in weir.blob_chunks. It runs one statement per chunk, so a
// slow reader holds neither a connection nor a snapshot.
type Postgres struct{ queries *queries.Queries }

// NewPostgres returns the store in db.
func NewPostgres(db queries.DBTX) Postgres { return Postgres{queries.New(db)} }

// Put implements [Store].
func (p Postgres) Put(ctx context.Context, key string, content io.ReadSeeker) error {
	var chunk bytes.Buffer
	for index := int32(0); ; index++ {
		chunk.Reset()
		if byteCount, err := chunk.ReadFrom(io.LimitReader(content, chunkSize)); err != nil || byteCount == 0 {
			return err
		}
		if err := p.queries.InsertBlobChunk(ctx, key, index, chunk.Bytes()); err != nil {
			return fmt.Errorf("write chunk %d of blob %s: %w", index, key, err)
		}
	}
}

// Open implements [Store].
func (p Postgres) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	reader := &chunkReader{ctx: ctx, queries: p.queries, key: key}
	if err := reader.fetchChunk(); errors.Is(err, io.EOF) {
		return nil, ErrNotFound
	} else if err != nil {
		return nil, err
	}
	return io.NopCloser(reader), nil
}

// Delete implements [Store].
func (p Postgres) Delete(ctx context.Context, key string) error {
	return p.queries.DeleteBlobChunks(ctx, key)
}

type chunkReader struct {
	ctx       context.Context
	queries   *queries.Queries
	key       string
	nextIndex int32
	unread    []byte
}

func (r *chunkReader) Read(buffer []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.fetchChunk(); err != nil {
			return 0, err
		}
	}
	byteCount := copy(buffer, r.unread)
	r.unread = r.unread[byteCount:]
	return byteCount, nil
}

func (r *chunkReader) fetchChunk() (err error) {
	r.unread, err = r.queries.GetBlobChunk(r.ctx, r.key, r.nextIndex)
	if errors.Is(err, pgx.ErrNoRows) {
		return io.EOF
	} else if err != nil {
		return fmt.Errorf("read chunk %d of blob %s: %w", r.nextIndex, r.key, err)
	}
	r.nextIndex++
	return nil
}
