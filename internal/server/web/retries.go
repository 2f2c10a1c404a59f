package web

import (
	"net/http"
	"strconv"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/service"
)

func (d *dashboard) showRetries(w http.ResponseWriter, r *http.Request) error {
	now, err := d.service.GetTime(r.Context())
	if err != nil {
		return err
	}
	filter := weirtype.RetryFilter{Source: r.FormValue("source"), Status: r.FormValue("status")}
	getCursor := func(retry service.RetryWithRemedy) string { return strconv.FormatInt(retry.ID, 10) }
	retries, err := readForwardPage(r, getCursor, func(after string, limit int) ([]service.RetryWithRemedy, error) {
		afterID, err := parseID(after)
		if err != nil {
			return nil, err
		}
		return d.service.ListRetriesAfter(r.Context(), filter, afterID, limit)
	})
	if err != nil {
		return err
	}
	return d.render(w, r, page{template: "retries", Title: "Retries", Section: "/retries", Now: now, Data: struct {
		weirtype.RetryFilter
		Retries paged[service.RetryWithRemedy]
	}{filter, retries}})
}
