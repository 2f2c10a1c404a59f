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
)

// LeaseParameters is exported because huma reads only exported embedded structs.
type LeaseParameters struct {
	ID    int64  `path:"id" doc:"The claim's id."`
	Token string `header:"Weir-Claim-Token" required:"true" doc:"The claim's token."`
}

func (a *routes) addReports() {
	binary := &huma.Schema{Type: huma.TypeString, Format: "binary"}
	a.registerJSON(route{"upload-report", http.MethodPut, "/claims/{id}/report", weirtype.RoleScanner, "Store a claim's report; safe to repeat"},
		func(ctx context.Context, in *reportUpload) (weirtype.StoredReport, error) {
			return a.Service.UploadReport(ctx, weirtype.Lease(in.LeaseParameters), in, in.request.ContentLength)
		},
		func(op *huma.Operation) {
			op.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{weirtype.MediaBinary: {Schema: binary}}}
		})
	a.registerStream(route{"get-input", http.MethodGet, "/claims/{id}/input", weirtype.RoleScanner, "Download the input of a chained scanner's claim"}, weirtype.MediaBinary, binary,
		func(ctx context.Context, in *LeaseParameters, w io.Writer) error {
			return a.Service.CopyInput(ctx, w, weirtype.Lease(*in))
		})
	a.registerList(route{"list-reports", http.MethodGet, "/reports", weirtype.RoleViewer, "List each scanner's last scan of a tag or digest"},
		func(ctx context.Context, in *weirtype.ReportFilter) iter.Seq2[weirtype.ImageReport, error] {
			return a.Service.ListReports(ctx, *in)
		})
	a.registerStream(route{"get-report", http.MethodGet, "/reports/{sha256}", weirtype.RoleAuditor, "Download a report"}, weirtype.MediaBinary, binary,
		func(ctx context.Context, in *struct {
			SHA256 string `path:"sha256"`
		}, w io.Writer,
		) error {
			return a.Service.CopyReport(ctx, w, in.SHA256)
		})
}

// reportUpload streams the request's body, which huma would read into memory.
type reportUpload struct {
	LeaseParameters
	request    *http.Request
	controller *http.ResponseController
}

// Resolve implements huma.Resolver.
func (u *reportUpload) Resolve(ctx huma.Context) []error {
	request, w := humago.Unwrap(ctx)
	u.request, u.controller = request, http.NewResponseController(w)
	return nil
}

// Read applies bodyTimeout to each read instead of the whole body.
func (u *reportUpload) Read(buffer []byte) (int, error) {
	if err := u.controller.SetReadDeadline(time.Now().Add(bodyTimeout)); err != nil {
		return 0, err
	}
	defer u.controller.SetReadDeadline(time.Time{}) //nolint:errcheck // storing the report may take longer
	return u.request.Body.Read(buffer)
}
