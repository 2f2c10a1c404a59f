package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
)

// pushScanner reports the start of a pushed image's scan on the FIFO $1. A backlog scan takes 50 ms.
const pushScanner = `case $0 in */team/pushed@*) echo "$0" >"$1";; *) sleep 0.05;; esac`

// measurePush times a notification until its image's scanner starts, while `weir work`
// is busy with b.bulk waiting rows of the same source.
func (b *bench) measurePush() {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	d := b.newDB(fmt.Sprintf(`sources: {own: {driver: registry, url: %q, queries: ["team/*"], requests_per_minute: 6000}}`, server.URL))
	defer d.drop()
	for from := 0; from < b.bulk; from += fillBatch {
		must(queue.Admit(d.ctx, d.pool, queue.Admission{Source: "own", Kind: queue.KindDigest, Targets: generateDigests(from, min(fillBatch, b.bulk-from))}))
	}
	d.vacuumAndCheckpoint()
	n := d.serve()
	defer n.stop()
	hookURL := n.url + weirtype.APIPrefix + "/hooks/own?token=" + d.createToken("webhook")

	fifoPath := filepath.Join(b.dir, "scans")
	check(syscall.Mkfifo(fifoPath, 0o600))
	fifo := must(os.OpenFile(fifoPath, os.O_RDWR, 0))
	defer fifo.Close()
	startedScans := bufio.NewReader(fifo)
	worker := node{cmd: d.newCommand(d.url, "work", "--concurrency", "4", "--allow-empty-report", "--", "sh", "-c", pushScanner, "{}", fifoPath)}
	check(worker.cmd.Start())
	defer worker.stop()

	const warmUpCount = 10
	var times []float64
	for i := range warmUpCount + latencySamples {
		tag := fmt.Sprint("v", i)
		image := must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64", Author: tag}))
		check(remote.Write(must(name.ParseReference(server.Listener.Addr().String()+"/team/pushed:"+tag, name.Insecure)), image, remote.WithContext(b.ctx)))
		time.Sleep(15*time.Millisecond + rand.N(50*time.Millisecond))
		body := fmt.Sprintf(`{"events":[{"action":"push","target":{"repository":"team/pushed","tag":%q,"digest":%q}}]}`, tag, must(image.Digest()))

		start := time.Now()
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(b.ctx, http.MethodPost, hookURL, strings.NewReader(body))))
		check(err)
		_ = response.Body.Close()
		requireCount("notification status", response.StatusCode, http.StatusOK)
		check(fifo.SetReadDeadline(start.Add(time.Minute)))
		if target := must(startedScans.ReadString('\n')); !strings.Contains(target, must(image.Digest()).String()) {
			check(fmt.Errorf("expected a scan of %s, got %s", tag, target))
		}
		times = append(times, millisecondsSince(start))
	}
	label := fmt.Sprintf("notification to scanner, %d waiting", b.bulk)
	printLimit(label+", p50", getQuantile(times[warmUpCount:], 0.5), 250, "ms")
	printLimit(label+", p99", getQuantile(times[warmUpCount:], 0.99), 1000, "ms")
}
