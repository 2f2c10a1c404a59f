package registry

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzNextPage checks that no link changes the request's host.
func FuzzNextPage(f *testing.F) {
	for _, link := range []string{"/v2/_catalog?last=a&n=1", "https://other.example/v2/_catalog", "//other.example", "?last=a", "x:@other.example", "/%2f"} {
		f.Add("<"+link+`>; rel="next"`, "a")
	}
	f.Add("", "a&n=9#")
	const base = "https://registry.example"
	f.Fuzz(func(t *testing.T, link, last string) {
		from, err := url.Parse(base + "/v2/_catalog?n=1")
		require.NoError(t, err)
		next, err := getNextURI(from.RequestURI(), http.Header{"Link": {link}}, []string{last})
		if err != nil {
			return
		}
		if to, err := url.Parse(base + next); err == nil {
			require.Equal(t, from.Host, to.Host)
			require.Nil(t, to.User)
		}
	})
}
