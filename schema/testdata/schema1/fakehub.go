//go:build ignore

// This program serves the fake Docker Hub of commit e84a558 on loopback and prints its URL.
// generate.sh builds it inside that commit's source tree.
package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/weirq/weir/internal/sandbox"
)

func main() {
	hub := sandbox.New()
	hub.SetAccount("fixture", "fixture-password")
	for _, query := range []string{"web", "legacy"} {
		names := sandbox.Names(query, 4)
		hub.SetSearch(query, names...)
		for _, name := range names {
			hub.SetTags(name, sandbox.NewTag("latest", name, "linux/amd64", "linux/arm64", "linux/s390x"))
		}
	}
	hub.Inject(sandbox.Match{Endpoint: sandbox.Search, Query: "web", Page: 2}, sandbox.Fault{Status: http.StatusInternalServerError})
	fmt.Println(httptest.NewServer(hub).URL)
	select {}
}
