package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/internal/testutil/realregistry"
)

const (
	registryLatency = 20 * time.Millisecond
	peerConcurrency = 16
)

// slowRegistry is docker-registry behind a proxy that delays and counts requests.
type slowRegistry struct {
	*bench
	// directHost bypasses the proxy.
	directHost, host string
	requestCount     atomic.Int64
}

func (b *bench) startSlowRegistry() (r *slowRegistry, stop func()) {
	process := must(realregistry.StartProcess(b.ctx, must(os.MkdirTemp(b.dir, "registry"))))
	r = &slowRegistry{bench: b, directHost: process.Host}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: process.Host})
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 256}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.requestCount.Add(1)
		time.Sleep(registryLatency)
		proxy.ServeHTTP(w, req)
	}))
	r.host = server.Listener.Addr().String()
	return r, func() {
		server.Close()
		process.Stop()
	}
}

// pushImages pushes a distinct image under each reference, such as team/app:1.
func (r *slowRegistry) pushImages(references []string) {
	var group errgroup.Group
	group.SetLimit(4)
	for _, reference := range references {
		image := must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64", Author: reference}))
		tag := must(name.ParseReference(r.directHost+"/"+reference, name.Insecure))
		group.Go(func() error { return remote.Write(tag, image, remote.WithContext(r.ctx)) })
	}
	check(group.Wait())
}

// formatConfig has the defaults, except that the request budget does not limit.
func (r *slowRegistry) formatConfig(query string) string {
	return fmt.Sprintf(`sources: {own: {driver: registry, url: "http://%s", queries: [%q], requests_per_minute: 100000000}}`, r.host, query)
}

// measure returns the seconds and the number of requests that work takes.
func (r *slowRegistry) measure(work func()) []float64 {
	r.requestCount.Store(0)
	start := time.Now()
	work()
	return []float64{time.Since(start).Seconds(), float64(r.requestCount.Load())}
}

// waitForFirstRequest excludes a node's startup and scheduling delay from a measurement.
func (r *slowRegistry) waitForFirstRequest() {
	for r.requestCount.Load() == 0 {
		check(r.ctx.Err())
		time.Sleep(time.Millisecond)
	}
}

// measureNode returns the seconds from a node's first request until sql counts
// expectedCount, and the number of requests.
func (r *slowRegistry) measureNode(d *db, sql string, expectedCount int) []float64 {
	r.requestCount.Store(0)
	defer d.serve().stop()
	r.waitForFirstRequest()
	start := time.Now()
	for d.queryInt(sql) < expectedCount {
		time.Sleep(20 * time.Millisecond)
	}
	return []float64{time.Since(start).Seconds(), float64(r.requestCount.Load())}
}

// craneScript prints the digest and the config, which has the platform, of every tag.
const craneScript = `crane catalog "$1" |
  xargs -P 16 -I {} crane ls --full-ref "$1/{}" |
  xargs -P 16 -n 1 sh -c 'image=$(crane digest --full-ref "$0") && crane config "$image" >/dev/null && echo "$image"'`

func (b *bench) measureRegistryListing() {
	r, stop := b.startSlowRegistry()
	defer stop()
	const tagsPerRepository = 3
	var references []string
	for i := range b.targets / 1000 * tagsPerRepository {
		references = append(references, fmt.Sprintf("team/app%d:v%d", i/tagsPerRepository, i%tagsPerRepository))
	}
	r.pushImages(references)

	medians := b.measureAlternately(func() []float64 {
		d := b.newDB(r.formatConfig("**"))
		defer d.drop()
		return r.measureNode(d, "SELECT count(*) FROM weir.target_queue WHERE kind = 'digest'", len(references))
	}, func() []float64 {
		return r.measure(func() {
			cmd := exec.CommandContext(b.ctx, "sh", "-c", craneScript, "sh", r.host)
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir, "DOCKER_CONFIG=" + filepath.Join(b.dir, "docker")}
			cmd.Stderr = os.Stderr
			requireCount("digests from crane", bytes.Count(must(cmd.Output()), []byte("\n")), len(references))
		})
	})
	printRegistryRows(fmt.Sprintf("list %d tags of a registry, 20 ms away", len(references)), len(references), medians, 5, "crane")
}

func (b *bench) measureRegistryRefresh() {
	r, stop := b.startSlowRegistry()
	defer stop()
	references := make([]string, b.targets*1500/200_000)
	for i := range references {
		references[i] = fmt.Sprint("team/app:v", i)
	}
	r.pushImages(references)

	const countResolved = "SELECT count(*) FROM weir.target_queue WHERE kind = 'anchor' AND status = 'done'"
	d := b.newDB(r.formatConfig("team/app"))
	defer d.drop()
	r.measureNode(d, countResolved, 1)

	medians := b.measureAlternately(func() []float64 {
		d.runWeir(nil, "rescan", "--kind", "anchor")
		return r.measureNode(d, countResolved, 1)
	}, func() []float64 {
		return r.measure(func() { r.sendHeadRequests(references) })
	})
	printRegistryRows(fmt.Sprintf("refresh %d tags of a repository, 20 ms away", len(references)), len(references), medians, 1, "16 HEAD loops")
}

func (r *slowRegistry) sendHeadRequests(references []string) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: peerConcurrency}}
	defer client.CloseIdleConnections()
	var group errgroup.Group
	group.SetLimit(peerConcurrency)
	for _, reference := range references {
		req := must(http.NewRequestWithContext(r.ctx, http.MethodHead, "http://"+r.host+"/v2/"+strings.Replace(reference, ":", "/manifests/", 1), nil))
		req.Header.Set("Accept", "application/vnd.docker.distribution.manifest.v2+json")
		group.Go(func() error {
			resp, err := client.Do(req)
			if err != nil {
				return err
			}
			defer resp.Body.Close()
			if resp.StatusCode != http.StatusOK {
				return fmt.Errorf("HEAD %s: %s", reference, resp.Status)
			}
			return nil
		})
	}
	check(group.Wait())
}

// printRegistryRows prints the rates and request counts in medians, which has Weir's
// seconds and requests, then the peer's.
func printRegistryRows(work string, tagCount int, medians [][]float64, goal float64, peerName string) {
	weir, peer := medians[0], medians[1]
	printRate(work, float64(tagCount)/weir[0], float64(tagCount)/peer[0], goal, peerName)
	printFigure("  requests", fmt.Sprintf("%.0f vs %.0f", weir[1], peer[1]))
}
