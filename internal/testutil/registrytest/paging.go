package registrytest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
)

// SetPagination serves the catalogue and tag lists size names at a time, linked by an
// opaque cursor=N. Links start with origin, so an empty one makes them relative.
func (r *Registry) SetPagination(size int, origin string) {
	for text, key := range map[string]string{"/_catalog": "repositories", "/tags/list": "tags"} {
		r.Intercept(text, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			whole := httptest.NewRecorder()
			unpaged := req.Clone(req.Context())
			unpaged.URL.RawQuery = ""
			next.ServeHTTP(whole, unpaged)
			var list struct{ Repositories, Tags []string }
			if whole.Code != http.StatusOK || json.Unmarshal(whole.Body.Bytes(), &list) != nil {
				w.WriteHeader(whole.Code)
				return
			}

			writePage(w, req, key, slices.Concat(list.Repositories, list.Tags), size, origin)
		})
	}
}

// writePage writes the page of names that starts at the request's cursor.
func writePage(w http.ResponseWriter, req *http.Request, key string, names []string, size int, origin string) {
	slices.Sort(names)
	start, _ := strconv.Atoi(req.URL.Query().Get("cursor"))
	end := min(start+size, len(names))
	if end < len(names) {
		w.Header().Set("Link", fmt.Sprintf(`<%s%s?cursor=%d>; rel="next"`, origin, req.URL.Path, end))
	}
	_ = json.NewEncoder(w).Encode(map[string][]string{key: names[start:end]})
}
