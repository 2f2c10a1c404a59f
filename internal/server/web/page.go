package web

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

//go:embed templates
var templates embed.FS

// page is the data of a template.
type page struct {
	// template is a file's name under templates/pages, without .html.
	template string
	// status is 200 if 0.
	status int

	Title string
	// Section is the path of the navigation entry that the page belongs to.
	Section string
	// Now is the database's time. A page that has one refreshes itself, unless IsStatic is set.
	Now time.Time
	// IsStatic marks a page whose queries may scan a table.
	IsStatic bool
	// Location is the GET URL that replaces a POST in the browser's history.
	Location string
	Data     any

	// The rest is set by render.
	Caller caller
	// URL is the request's path and query, without the parameters of Rescanned.
	URL string
	// Rescanned is the result of the rescan that redirected to this page, or nil.
	Rescanned *rescanNotice
}

type caller struct {
	Name string
	Role weirtype.Role
}

// Operator reports whether to show controls.
func (p page) Operator() bool { return p.Caller.Role.Covers(weirtype.RoleOperator) }

// At returns t for the "time" template.
func (p page) At(t time.Time) timestampView { return timestampView{t: t, now: p.Now} }

// Due is At for a deadline: a past time is shown as "now".
func (p page) Due(t time.Time) timestampView {
	if t.Before(p.Now) {
		return timestampView{t: t, now: t}
	}
	return p.At(t)
}

func parsePages() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(newTemplateFuncs()).ParseFS(templates, "templates/*.html"))
	files, _ := fs.Glob(templates, "templates/pages/*.html") // the pattern is well formed
	pages := map[string]*template.Template{}
	for _, file := range files {
		pages[strings.TrimSuffix(path.Base(file), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(templates, file))
	}
	return pages
}

// render writes the whole page or, if it returns an error, nothing.
func (d *dashboard) render(w http.ResponseWriter, r *http.Request, p page) error {
	p.Caller.Name, p.Caller.Role = d.service.GetCaller(r.Context())
	p.URL, p.Rescanned = setParameter(r, requeuedParameter), parseRescanNotice(r)
	var html bytes.Buffer
	if err := d.pages[p.template].Execute(&html, p); err != nil {
		return fmt.Errorf("render the template %s: %w", p.template, err)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.status, http.StatusOK))
	_, _ = html.WriteTo(w) // fails only if the browser has disconnected
	return nil
}
