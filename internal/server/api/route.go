package api

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"iter"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
)

const (
	bodyTimeout = time.Minute
	// streamBufferBytes is how much of a stream is buffered, so that an early error still gets its status.
	streamBufferBytes = 32 << 10
)

// route is the metadata of one operation.
type route struct {
	id, method, path string
	// role must be covered by the caller's.
	role    weirtype.Role
	summary string
}

func (a *routes) newOperation(r route) huma.Operation {
	return huma.Operation{
		OperationID: r.id, Method: r.method, Path: r.path, Summary: r.summary,
		Extensions:   map[string]any{"x-role": r.role},
		Responses:    map[string]*huma.Response{"default": newResponse("Error", weirtype.MediaProblem, getSchema[weirtype.Problem](a))},
		MaxBodyBytes: weirtype.MaxBodyBytes, BodyReadTimeout: bodyTimeout,
		// The service validates. huma would decode each body a second time, into maps.
		SkipValidateBody: true,
		Middlewares: huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
			// The service checks the role again, and the scope. This check precedes reading the body.
			request, w := humago.Unwrap(ctx)
			if err := cmp.Or(auth.GetPrincipal(ctx.Context()).RequireRole(r.role), checkParameters(ctx.Operation(), request.URL.RawQuery)); err != nil {
				writeProblem(w, a.convertError(ctx.Context(), r, err))
				return
			}
			next(ctx)
		}},
	}
}

func newResponse(description, mediaType string, schema *huma.Schema) *huma.Response {
	return &huma.Response{Description: description, Content: map[string]*huma.MediaType{mediaType: {Schema: schema}}}
}

func getSchema[T any](a *routes) *huma.Schema {
	return a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
}

// body is a request or response that has only a JSON body.
type body[T any] struct{ Body T }

// registerJSON adds a route that responds with one JSON value.
func (a *routes) registerJSON[In, Out any](r route, handle func(context.Context, *In) (Out, error), adjust ...func(*huma.Operation)) {
	op := a.newOperation(r)
	for _, f := range adjust {
		f(&op)
	}
	huma.Register(a.huma, op, func(ctx context.Context, in *In) (*body[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, a.convertError(ctx, r, err)
		}
		return &body[Out]{out}, nil
	})
}

// registerNoContent adds a route that responds with no content.
func (a *routes) registerNoContent[In any](r route, handle func(context.Context, *In) error) {
	huma.Register(a.huma, a.newOperation(r), func(ctx context.Context, in *In) (*struct{}, error) {
		if err := handle(ctx, in); err != nil {
			return nil, a.convertError(ctx, r, err)
		}
		return nil, nil
	})
}

// registerList adds a route that streams one JSON object per line.
func (a *routes) registerList[In, Item any](r route, items func(context.Context, *In) iter.Seq2[Item, error]) {
	a.registerStream(r, weirtype.MediaJSONLines, getSchema[Item](a), func(ctx context.Context, in *In, w io.Writer) error {
		for item, err := range items(ctx, in) {
			if err == nil {
				err = encodeLine(w, item)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// registerStream adds a route with a streamed response. An error after the first write
// aborts the connection, so that a truncated response never looks complete.
func (a *routes) registerStream[In any](r route, mediaType string, schema *huma.Schema, write func(context.Context, *In, io.Writer) error) {
	op := a.newOperation(r)
	op.Responses["200"] = newResponse("Streamed", mediaType, schema)
	huma.Register(a.huma, op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(hctx huma.Context) {
			if r.method != http.MethodGet {
				a.streamSemaphore <- struct{}{}
				defer func() { <-a.streamSemaphore }()
			}
			_, w := humago.Unwrap(hctx)
			w.Header().Set("Content-Type", mediaType)
			if mediaType == weirtype.MediaBinary {
				w.Header().Set("Content-Disposition", "attachment")
			}
			sent := &writeTracker{Writer: w}
			buffer := bufio.NewWriterSize(sent, streamBufferBytes)
			err := write(ctx, in, buffer)
			if err == nil {
				err = buffer.Flush()
			}
			if err == nil {
				return
			}
			problem := a.convertError(ctx, r, err)
			if sent.hasWritten {
				panic(http.ErrAbortHandler)
			}
			w.Header().Del("Content-Disposition")
			writeProblem(w, problem)
		}}, nil
	})
}

// writeTracker records whether anything has been written.
type writeTracker struct {
	io.Writer
	hasWritten bool
}

func (t *writeTracker) Write(p []byte) (int, error) {
	t.hasWritten = true
	return t.Writer.Write(p)
}
