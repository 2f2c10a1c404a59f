package registrytest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
)

// Vendors maps a registry product to a function that gives a Registry that product's
// deviations, as its source code or bug reports describe them. All serve two names per page.
func Vendors() map[string]func(*Registry) {
	return map[string]func(*Registry){
		"distribution": (*Registry).EmulateDistribution,
		"acr":          (*Registry).EmulateACR,
		"quay":         (*Registry).EmulateQuay,
		"harbor":       (*Registry).EmulateHarbor,
		"nexus":        (*Registry).EmulateNexus,
		"artifactory":  (*Registry).EmulateArtifactory,
		"k8s":          (*Registry).EmulateKubernetes,
	}
}

const vendorPageSize = 2

// EmulateDistribution has its token service on another port, and redirects blobs to
// a plain HTTP object store on another host.
func (r *Registry) EmulateDistribution() {
	r.SetPagination(vendorPageSize, "")
	storage := strings.Replace(r.startServer(r.store), "127.0.0.1", "localhost", 1)
	r.Intercept("/blobs/", func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		http.Redirect(w, req, storage+req.URL.Path, http.StatusTemporaryRedirect)
	})
	r.requireScopes(r.startTokenService(func(string) bool { return true }), getStandardScope)
}

// EmulateACR requires the scope metadata_read, not pull, for a tag list.
func (r *Registry) EmulateACR() {
	r.SetPagination(vendorPageSize, "")
	r.requireScopes(r.startTokenService(func(string) bool { return true }), func(path string) string {
		if strings.HasSuffix(path, "/tags/list") {
			return strings.Replace(getStandardScope(path), ":pull", ":metadata_read", 1)
		}
		return getStandardScope(path)
	})
}

// EmulateQuay issues repository scopes only, and serves its catalogue for an unscoped token.
func (r *Registry) EmulateQuay() {
	r.SetPagination(vendorPageSize, "")
	isRepositoryScope := func(scope string) bool { return strings.HasPrefix(scope, "repository:") }
	r.requireScopes(r.startTokenService(isRepositoryScope), func(path string) string {
		if scope := getStandardScope(path); isRepositoryScope(scope) {
			return scope
		}
		return ""
	})
}

// EmulateHarbor uses tokens, but denies a request that has one with a Basic challenge.
// It denies repositories under private/, serves its catalogue only for a password,
// and blocks the tag "vulnerable" with a pull policy.
func (r *Registry) EmulateHarbor() {
	r.SetPagination(vendorPageSize, "")
	r.StubResponse("/manifests/vulnerable", http.StatusPreconditionFailed, "")
	realm := r.startTokenService(func(string) bool { return true })
	r.Intercept("/v2/", func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		isCatalog, scope := req.URL.Path == "/v2/_catalog", getStandardScope(req.URL.Path)
		switch {
		case !strings.HasPrefix(req.URL.Path, "/v2/private/") && (HasAccount(req) || !isCatalog && hasScope(req, scope)):
			next.ServeHTTP(w, req)
		case isCatalog || req.Header.Get("Authorization") != "":
			writeChallenge(w, `Basic realm="harbor"`)
		default:
			writeChallenge(w, fmt.Sprintf("Bearer realm=%q,scope=%q", realm, scope))
		}
	})
}

// EmulateNexus answers HEAD with 404, and its links have a path that it does not serve.
func (r *Registry) EmulateNexus() {
	r.SetPagination(vendorPageSize, "/repository/proxy")
	r.StubResponse("HEAD ", http.StatusNotFound, "")
	r.StubResponse("/repository/proxy", http.StatusBadRequest, "")
}

// EmulateArtifactory has one catalogue per first path component, and none at the root.
func (r *Registry) EmulateArtifactory() {
	r.SetPagination(vendorPageSize, "")
	r.Intercept("/_catalog", func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		prefix := strings.TrimSuffix(strings.TrimPrefix(req.URL.Path, "/v2/"), "_catalog")
		if prefix == "" {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		all := httptest.NewRecorder()
		r.store.ServeHTTP(all, httptest.NewRequestWithContext(req.Context(), http.MethodGet, "/v2/_catalog", nil))
		var catalog struct{ Repositories []string }
		_ = json.Unmarshal(all.Body.Bytes(), &catalog) // The store writes valid JSON.
		var names []string
		for _, name := range catalog.Repositories {
			if name, found := strings.CutPrefix(name, prefix); found {
				names = append(names, name)
			}
		}
		writePage(w, req, "repositories", names, vendorPageSize, "")
	})
}

// EmulateKubernetes redirects every request to another host and path, as registry.k8s.io does.
func (r *Registry) EmulateKubernetes() {
	r.SetPagination(vendorPageSize, "/backend")
	backend := r.startServer(http.StripPrefix("/backend", r.handler))
	r.Intercept("", func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		if req.URL.Path != "/v2/" {
			http.Redirect(w, req, backend+"/backend"+req.URL.RequestURI(), http.StatusTemporaryRedirect)
		}
	})
}
