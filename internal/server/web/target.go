package web

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// maxAttempts bounds a row's timeline, in which each attempt may bring a large result.
const maxAttempts = 20

// rowHistory is one of a target's own rows, with its history newest first.
type rowHistory struct {
	weirtype.ExplainedRow
	Events []weirtype.RowEvent
	// HiddenCount is the number of earlier attempts that are not shown.
	HiddenCount int64
}

func (d *dashboard) showTarget(w http.ResponseWriter, r *http.Request) error {
	return d.renderTarget(w, r, r.FormValue("name"))
}

func (d *dashboard) renderTarget(w http.ResponseWriter, r *http.Request, text string) error {
	e, err := d.service.Explain(r.Context(), text)
	if err != nil {
		return err
	}
	reports, err := d.readImageReports(r.Context(), e)
	if err != nil {
		return err
	}
	var own []rowHistory
	var related []weirtype.ExplainedRow
	for _, row := range e.Rows {
		if row.Target.Target == e.Target {
			own = append(own, newRowHistory(row))
		} else {
			related = append(related, row)
		}
	}
	return d.render(w, r, page{template: "target", Title: e.Target, Section: "/targets", Now: e.Now, Data: struct {
		weirtype.Explanation
		SearchText string
		Reports    imageReports
		Own        []rowHistory
		Related    paged[weirtype.ExplainedRow]
	}{e, r.FormValue("q"), reports, own, slicePage(r, related)}})
}

func newRowHistory(row weirtype.ExplainedRow) rowHistory {
	row.History = row.History[max(0, len(row.History)-maxAttempts):]
	s := rowHistory{ExplainedRow: row, Events: row.ListEvents(), HiddenCount: row.HistoryTotal - int64(len(row.History))}
	slices.Reverse(s.Events)
	return s
}

func getStderr(attempt weirtype.Attempt) string {
	_, stderr := attempt.CutStderr()
	return strings.TrimRight(stderr, "\n")
}

// listResultFields returns a scanner's result by field name: strings as their text, and other
// values as JSON. A result that is not an object is one field, named result.
func listResultFields(attempt weirtype.Attempt) map[string]string {
	result, _ := attempt.CutStderr()
	var values map[string]json.RawMessage
	if len(result) > 0 && json.Unmarshal(result, &values) != nil {
		values = map[string]json.RawMessage{"result": result}
	}
	fields := make(map[string]string, len(values))
	for name, value := range values {
		text := string(value)
		_ = json.Unmarshal(value, &text) // only a string replaces the text
		fields[name] = text
	}
	return fields
}
