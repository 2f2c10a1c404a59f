package main

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

// measureIdleNode runs `weir serve` with its private database and a Docker Hub source that has no credentials.
func (b *bench) measureIdleNode() {
	hub := httptest.NewServer(fakehub.New())
	defer hub.Close()
	configPath := filepath.Join(b.dir, "idle.yaml")
	check(os.WriteFile(configPath, fmt.Appendf(nil, "sources: {hub: {url: %q, queries: [nginx]}}", hub.URL), 0o600))

	const startupDelay, sampleDuration = 10 * time.Second, 30 * time.Second
	m := b.measureAlternately(func() []float64 {
		dir := filepath.Join(b.dir, "idle")
		defer os.RemoveAll(dir)
		n := b.startNode("", "--data-dir", dir, "--config", configPath)
		defer n.stop()
		pid := n.cmd.Process.Pid

		time.Sleep(startupDelay)
		own, all := readCPUSeconds(pid), readTreeCPUSeconds(pid)
		time.Sleep(sampleDuration)
		percent := 100 / sampleDuration.Seconds()
		return []float64{(readCPUSeconds(pid) - own) * percent, (readTreeCPUSeconds(pid) - all) * percent, readMemoryMB(pid, "VmRSS")}
	})
	printLimit("idle serve, share of a core", m[0][0], 1, "%")
	printFigure("idle serve with its PostgreSQL, share of a core", fmt.Sprintf("%.2f %%", m[0][1]))
	printLimit("idle serve, memory", m[0][2], 60, "MB")
}
