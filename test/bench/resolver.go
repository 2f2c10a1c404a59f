package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

func (b *bench) measureResolver() {
	hub := fakehub.New()
	hub.SetAccount("bench", "secret")
	hub.Generate(1)
	server := httptest.NewServer(hub)
	defer server.Close()
	secret := filepath.Join(b.dir, "hub-secret")
	check(os.WriteFile(secret, []byte("secret"), 0o600))
	configText := fmt.Sprintf(`sources: {hub: {url: %q, accounts: [{username: bench, token_file: %q}],
  requests_per_minute: 100000000, resolver: {concurrency: 128}}}`, server.URL, secret)
	repositories := fakehub.Names("team", b.targets/20)

	m := b.measureAlternately(func() []float64 {
		d := b.newDB(configText)
		defer d.drop()
		hub.ResetLog()
		must(d.client.Enqueue(d.ctx, repositories, client.EnqueueOptions{}))
		d.vacuumAndCheckpoint()
		defer d.serve().stop()

		waitForDoneCount := func(n int) {
			for d.queryInt(countDone) < n {
				time.Sleep(200 * time.Millisecond)
			}
		}
		waitForDoneCount(1) // the node has been elected
		return []float64{measureRate(len(repositories)-d.queryInt(countDone), func() { waitForDoneCount(len(repositories)) })}
	})
	printRow("resolver, fake Hub with no limit", fmt.Sprintf("%.0f/s", m[0][0]), "", "", "1000/s", m[0][0] >= 1000)
}
