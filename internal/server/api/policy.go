package api

import (
	"context"
	"io"
	"iter"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/holdmanifest"
)

const manifestTimeout = 10 * time.Minute

// Upload is a request whose body is a manifest, read as it arrives. It is exported so that huma can reach it when embedded.
type Upload struct{ manifest io.Reader }

// Resolve implements huma.Resolver.
func (u *Upload) Resolve(ctx huma.Context) []error {
	r, w := humago.Unwrap(ctx)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(manifestTimeout)) // it fails only once reads do
	u.manifest = http.MaxBytesReader(w, r.Body, weirtype.MaxManifestBytes)
	return nil
}

// drainBody reads the rest of the body, since a client that is still sending may miss the response.
func (u *Upload) drainBody() { _, _ = io.Copy(io.Discard, u.manifest) }

type applyRequest struct {
	Upload
	Hash   string `query:"hash" required:"true" doc:"The hash that the review showed."`
	Reason string `query:"reason" required:"true" doc:"One line for the audit trail."`
	Actor  string `query:"actor" doc:"Whom the token acts for. The audit trail records both."`
}

type policyLogFilter struct {
	Source string `query:"source"`
}

type policyPageRequest struct {
	Source string `query:"source"`
	weirtype.PageRequest
}

type manifestHash struct {
	Hash string `path:"hash"`
}

func (a *routes) addPolicy() {
	text := map[string]*huma.MediaType{weirtype.MediaText: {Schema: &huma.Schema{Type: huma.TypeString}}}
	declareManifestBody := func(op *huma.Operation) { op.RequestBody = &huma.RequestBody{Required: true, Content: text} }

	a.registerStream(route{"plan", http.MethodPost, "/policy/plan", weirtype.RoleOperator, "Write the manifest of a hold or a reactivation"},
		weirtype.MediaText, text[weirtype.MediaText].Schema, a.plan)
	a.registerJSON(route{"show", http.MethodPost, "/policy/show", weirtype.RoleOperator, "Check a manifest and summarise it"},
		func(_ context.Context, in *Upload) (weirtype.PlanSummary, error) {
			defer in.drainBody()
			return holdmanifest.Summarize(in.manifest)
		}, declareManifestBody)
	a.registerJSON(route{"apply", http.MethodPost, "/policy/apply", weirtype.RoleOperator, "Apply a reviewed manifest: all rows or none"}, a.apply, declareManifestBody)
	a.registerList(route{"policy-log", http.MethodGet, "/policy/log", weirtype.RoleViewer, "List the applied manifests, oldest first"},
		func(ctx context.Context, in *policyLogFilter) iter.Seq2[weirtype.PolicyRecord, error] {
			return a.Service.ListPolicyRecords(ctx, in.Source)
		})
	a.registerJSON(route{"policy-page", http.MethodGet, "/policy/log/page", weirtype.RoleViewer, "Get one page of the applied manifests, newest first"},
		func(ctx context.Context, in *policyPageRequest) (weirtype.Page[weirtype.PolicyRecord], error) {
			return a.Service.GetPolicyPage(ctx, in.Source, in.PageRequest)
		})
	a.registerJSON(route{"policy-detail", http.MethodGet, "/policy/applies/{hash}", weirtype.RoleViewer, "Get an applied manifest's groups and reactivations"},
		func(ctx context.Context, in *manifestHash) (weirtype.PolicyDetail, error) {
			return a.Service.GetPolicyDetail(ctx, in.Hash)
		})
}

func (a *routes) plan(ctx context.Context, in *body[weirtype.PlanRequest], w io.Writer) error {
	_, err := a.Service.Plan(ctx, w, in.Body)
	return err
}

func (a *routes) apply(ctx context.Context, in *applyRequest) (weirtype.ApplyOutcome, error) {
	defer in.drainBody()
	return a.Service.Apply(ctx, in.manifest, weirtype.ApplyOptions{Hash: in.Hash, Reason: in.Reason, Actor: in.Actor})
}
