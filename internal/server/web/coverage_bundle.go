package web

import (
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

// CanReadReports reports whether to offer downloads that contain scanners' reports.
func (p page) CanReadReports() bool { return p.Caller.Role.Covers(weirtype.RoleAuditor) }

// downloadBundle streams the audit bundle of the Coverage page's filter.
func (d *dashboard) downloadBundle(w http.ResponseWriter, r *http.Request) error {
	filter, err := parseCoverageForm(r).toFilter()
	if err != nil {
		return err
	}
	output := &bundleResponse{w: w}
	if _, err = d.service.WriteCoverageBundle(r.Context(), output, filter); err != nil && output.isStarted {
		d.abortResponse(r, err)
	}
	return err
}

// bundleResponse sets the attachment's headers on the first write, so that an earlier error is shown as a page.
type bundleResponse struct {
	w         http.ResponseWriter
	isStarted bool
}

func (b *bundleResponse) Write(data []byte) (int, error) {
	if !b.isStarted {
		setAttachmentHeaders(b.w, "audit.zip", weirtype.MediaZip)
		b.isStarted = true
	}
	return b.w.Write(data)
}
