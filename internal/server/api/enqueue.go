package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weirq/weir/client/weirtype"
)

// importUploadTimeout limits the upload of a target list, not its admission.
const importUploadTimeout = time.Hour

type importInput struct {
	weirtype.ImportOptions
	list io.Reader
}

// Resolve gives the handler the request body as a stream.
func (in *importInput) Resolve(ctx huma.Context) []error {
	r, w := humago.Unwrap(ctx)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(importUploadTimeout)) // on failure, the next read fails too
	in.list = http.MaxBytesReader(w, r.Body, weirtype.MaxImportBytes)
	return nil
}

func (a *routes) addEnqueue() {
	a.registerJSON(route{"enqueue", http.MethodPost, "/enqueue", weirtype.RoleCI, "Add targets, all or none; safe to repeat"},
		func(ctx context.Context, in *body[weirtype.EnqueueRequest]) (weirtype.Enqueued, error) {
			return a.Service.Enqueue(ctx, in.Body.Targets, in.Body.EnqueueOptions)
		})
	a.registerJSON(route{"import", http.MethodPost, "/enqueue/import", weirtype.RoleCI, "Add the targets of a list or table, all or none"},
		a.importTargets, func(op *huma.Operation) {
			op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"text/plain": {Schema: &huma.Schema{Type: huma.TypeString}}}}
		})
	a.registerJSON(route{"unpin", http.MethodPost, "/unpin", weirtype.RoleOperator, "End the pins of digests that were enqueued manually"},
		func(ctx context.Context, in *body[weirtype.UnpinRequest]) (weirtype.Unpinned, error) {
			return a.Service.Unpin(ctx, in.Body)
		})
}

// importTargets copies the body to a temporary file first, so that a slow upload holds no database connection.
func (a *routes) importTargets(ctx context.Context, in *importInput) (weirtype.Enqueued, error) {
	file, err := os.CreateTemp("", "weir-import-")
	if err != nil {
		return weirtype.Enqueued{}, fmt.Errorf("create a temporary file for the target list: %w", err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	size, err := io.Copy(file, in.list)
	if err != nil {
		return weirtype.Enqueued{}, fmt.Errorf("receive the target list: %w", err)
	}
	return a.Service.ImportTargets(ctx, io.NewSectionReader(file, 0, size), in.ImportOptions)
}
