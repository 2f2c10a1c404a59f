//go:build chaos

package chaos

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
)

const (
	deepInterval = 5 * time.Second
	// maxHitCount is 30 pages of a query of sourceGrowing.
	maxHitCount         = 30 * 20
	teamRepositoryCount = 12
)

// Each source tests a different way to lose work.
const (
	// Each query of sourceOnce has a single deep pass, so no later pass recovers a lost page.
	sourceOnce = "once"
	// sourceGrowing gains hits on its last page, which only its frequent deep passes reach.
	sourceGrowing = "growing"
	// sourceTeam is a namespace whose repositories gain tags, and are refreshed and rescanned.
	sourceTeam = "team"
	// sourceBuilds receives `weir enqueue`.
	sourceBuilds = "builds"
	// sourcePushed is never refreshed, so no listing recovers a lost webhook, gate or workload sync.
	sourcePushed = "pushed"
)

// input is a target that was published or submitted. If it is confirmed, Weir must finish it.
type input struct {
	source, target, kind string
	// batch numbers the `weir enqueue` commands from 1.
	batch       int
	isConfirmed bool
}

// loadGenerator produces work and records it for the checker.
type loadGenerator struct {
	d          *deployment
	queries    map[string][]string
	roundCount int
	hits       map[string][]string

	mu           sync.Mutex
	inputs       []input
	gates        []gateRecord
	syncedImages []syncedImage
	counters     map[string]int
}

// newLoadGenerator seeds the Hub with about as many images as a loaded machine scans during faultCount faults.
func newLoadGenerator(d *deployment, faultCount int) *loadGenerator {
	g := &loadGenerator{d: d, hits: map[string][]string{}, counters: map[string]int{}, queries: map[string][]string{
		sourceGrowing: {"alder", "birch", "cedar"}, sourceTeam: {"team"}, sourceBuilds: {"nightly", "release"}, sourcePushed: {"pushed"},
	}}
	for i := range 2 + faultCount/25 {
		query := fmt.Sprint("term", i)
		g.queries[sourceOnce] = append(g.queries[sourceOnce], query)
		g.addHits(sourceOnce, query, 45)
	}
	for _, query := range g.queries[sourceGrowing] {
		g.addHits(sourceGrowing, query, 62)
	}
	for source, repositories := range map[string][]string{
		sourceTeam:   fakehub.Names("team", teamRepositoryCount),
		sourcePushed: {webhookRepository, workloadRepository, sqlGateRepository, httpGateRepository},
	} {
		for _, repository := range repositories {
			g.addRepository(source, repository, repository)
		}
	}
	return g
}

// buildConfig omits the retired queries.
func (g *loadGenerator) buildConfig(isRetired map[string]bool, rescanInterval string) string {
	formatQueries := func(source string) string {
		active := slices.DeleteFunc(slices.Clone(g.queries[source]), func(query string) bool { return isRetired[query] })
		return "queries: [" + strings.Join(active, ", ") + "]"
	}
	const (
		retry    = "retry: {backoff_min: 200ms, backoff_max: 1s, lease: 3s, per_tick: 8}"
		scan     = "scan: {max_attempts: 1000, backoff_min: 200ms, backoff_max: 1s"
		resolver = "resolver: {concurrency: 6"
	)
	hub := g.d.hub
	return "scanners: [sbom, audit, {name: match, input: sbom}]\n" +
		fmt.Sprintf("notifications:\n  receiver: {url: %q, secret_env: %s, events: [finding.new, scan.done, hold.applied]}\n", g.d.receiver.URL, eventSecretEnv) +
		"sources:\n" +
		hub.Source(sourceOnce, "dockerhub-search", formatQueries(sourceOnce), retry, scan+"}", resolver+"}", "page_size: 10", "pass_interval: 1500ms") +
		hub.Source(sourceGrowing, "dockerhub-search", formatQueries(sourceGrowing), retry, scan+"}", resolver+"}", "page_size: 20", "pass_interval: 200ms",
			"deep_interval: "+deepInterval.String()) +
		hub.Source(sourceTeam, "dockerhub-namespace", formatQueries(sourceTeam), retry, scan+", rescan_interval: "+rescanInterval+"}",
			resolver+", refresh_interval: 4s}", "page_size: 5", "pass_interval: 1s") +
		hub.Source(sourcePushed, "dockerhub-namespace", formatQueries(sourcePushed), retry, scan+"}", resolver+", refresh_interval: off}", "pass_interval: 10s") +
		fmt.Sprintf("  %s:\n    driver: external\n    %s\n    %s}\n", sourceBuilds, formatQueries(sourceBuilds), scan)
}

// addTargets adds one second's search hits, tags and imports.
func (g *loadGenerator) addTargets() {
	g.roundCount++
	for _, query := range g.queries[sourceGrowing] {
		if len(g.hits[query]) < maxHitCount {
			g.addHits(sourceGrowing, query, 1)
		}
	}
	if g.roundCount%3 == 0 {
		repository := fakehub.Names("team", teamRepositoryCount)[g.roundCount/3%teamRepositoryCount]
		target := g.pushTag(repository, fakehub.NewTag(fmt.Sprint("v", g.roundCount), fmt.Sprint(repository, g.roundCount)))
		g.recordInputs(input{source: sourceTeam, kind: "digest", target: target, isConfirmed: true})
	}
	g.enqueueBatch(sourceBuilds, g.queries[sourceBuilds][g.roundCount%2], 8)
}

func (g *loadGenerator) addHits(source, query string, count int) {
	for range count {
		index := len(g.hits[query])
		repository := fmt.Sprintf("%s/app%d", query, index)
		content := repository
		if index%5 == 0 {
			content = fmt.Sprint("mirrored", index) // other queries have the same image
		}
		g.addRepository(source, repository, content)
		g.hits[query] = append(g.hits[query], repository)
	}
	g.d.hub.SetSearch(query, g.hits[query]...)
}

// addRepository creates a repository with one image, which source must discover.
func (g *loadGenerator) addRepository(source, repository, content string) {
	g.recordInputs(
		input{source: source, kind: "anchor", target: "docker.io/" + repository, isConfirmed: true},
		input{source: source, kind: "digest", target: g.pushTag(repository, fakehub.NewTag("latest", content)), isConfirmed: true})
}

func (g *loadGenerator) pushTag(repository string, tag fakehub.Tag) (target string) {
	g.d.hub.Push(repository, tag)
	return "docker.io/" + repository + "@" + tag.Digest
}

// enqueueBatch enqueues count new digests. It does not retry, so that a partial import stays visible.
func (g *loadGenerator) enqueueBatch(source, query string, count int) {
	batch := g.incrementCounter("batch")
	targets := make([]string, count)
	for i := range targets {
		targets[i] = fmt.Sprintf("docker.io/imported/batch%d@%s", batch, fakehub.Digest(fmt.Sprint(batch, "/", i)))
	}
	_, err := runCommand(g.d.weir.WithStdin(strings.Join(targets, "\n")), testutil.Timeout, "enqueue", "--source", source, "--query", query, "--file", "-")
	for _, target := range targets {
		g.recordInputs(input{source: source, kind: "digest", target: target, batch: batch, isConfirmed: err == nil})
		if source != sourceBuilds { // a node resolves an unknown digest
			g.recordInputs(input{source: source, kind: "anchor", target: target})
		}
	}
}

func (g *loadGenerator) incrementCounter(name string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.counters[name]++
	return g.counters[name]
}

func (g *loadGenerator) recordInputs(inputs ...input) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inputs = append(g.inputs, inputs...)
}
