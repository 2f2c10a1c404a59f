package api

import (
	"context"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

func (a *routes) addContents() {
	a.registerJSON(route{"acquire-contents", http.MethodPost, "/contents/acquire", weirtype.RoleScanner, "Lease content, so that the same bytes are scanned once"},
		func(ctx context.Context, in *body[weirtype.AcquireBody]) (weirtype.ContentsBody, error) {
			contents, err := a.Service.AcquireContents(ctx, weirtype.ConvertEach(in.Body.Claims, func(request weirtype.ContentRequestBody) weirtype.ContentRequest {
				return weirtype.ContentRequest{Lease: request.Lease, Digest: request.Digest}
			}))
			return weirtype.ContentsBody{Contents: weirtype.ConvertEach(contents, weirtype.Content.ToBody)}, err
		})
	a.registerNoContent(route{"submit-content", http.MethodPost, "/contents/submit", weirtype.RoleScanner, "Make a content lease outlive its claim and wait for its result"},
		func(ctx context.Context, in *body[weirtype.SubmitBody]) error {
			return a.Service.SubmitContent(ctx, in.Body.Lease, in.Body.TTL.Duration())
		})
	a.registerNoContent(route{"ingest-content", http.MethodPost, "/contents/ingest", weirtype.RoleScanner, "Deliver the result of submitted content"},
		func(ctx context.Context, in *body[weirtype.IngestBody]) error {
			return a.Service.IngestContent(ctx, in.Body.Digest, in.Body.Token, in.Body.Result)
		})
}
