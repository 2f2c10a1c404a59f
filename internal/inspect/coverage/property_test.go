package coverage_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/queue"
)

// model is what the registry holds and what was scanned. It reads nothing from Weir's tables.
type model struct {
	fixture
	random       *rand.Rand
	repositories []string
	// tags maps repository:tag to the targets of its platform images.
	tags map[string][]string
	// listedTags is tags as of the last listing, whether or not a fault affected it.
	listedTags map[string][]string
	// manifests maps every pushed repository@digest to the targets of its platform images.
	manifests        map[string][]string
	pinned           []string
	lastPinnedDigest string
	scanned          map[string]bool
}

func (m *model) pick[T any](items ...T) T { return items[m.random.IntN(len(items))] }

// push points a tag at an image or an index. Contents repeat, so tags also move back.
func (m *model) push() {
	repository, tag, content := m.pick(m.repositories...), m.pick("1", "2", "latest"), fmt.Sprint(m.random.IntN(12))
	getTarget := func(d v1.Descriptor) string { return m.Name(repository + "@" + d.Digest.String()) }
	var manifest v1.Descriptor
	var images []string
	if m.pick(true, false) {
		manifest = m.Registry.PushImage(repository, tag, content, amd64)
		images = []string{getTarget(manifest)}
	} else {
		amd, arm := m.Registry.PushImage(repository, "", content, amd64), m.Registry.PushImage(repository, "", content, arm64)
		manifest = m.Registry.PushIndex(repository, tag, amd, arm, m.Registry.PushImage(repository, "", content, "unknown/unknown"))
		images = []string{getTarget(amd), getTarget(arm)}
	}
	m.tags[repository+":"+tag], m.manifests[getTarget(manifest)] = images, images
}

func (m *model) deleteTag() {
	repository, tag := m.pick(m.repositories...), m.pick("1", "2", "latest")
	if m.tags[repository+":"+tag] != nil {
		m.Registry.DeleteTag(repository, tag)
		delete(m.tags, repository+":"+tag)
	}
}

// pin enqueues any manifest that was ever pushed, which the provider may not have identified yet.
func (m *model) pin() {
	target := m.pick(slices.Sorted(maps.Keys(m.manifests))...)
	if m.pick(true, false) { // an index that no listing reveals
		content := fmt.Sprint("untagged ", len(m.manifests))
		amd, arm := m.Registry.PushImage("vendor/db", "", content, amd64), m.Registry.PushImage("vendor/db", "", content, arm64)
		target = m.Name("vendor/db@" + m.Registry.PushIndex("vendor/db", "", amd, arm).Digest.String())
		m.manifests[target] = []string{m.Name("vendor/db@" + amd.Digest.String()), m.Name("vendor/db@" + arm.Digest.String())}
	}
	_, m.lastPinnedDigest, _ = strings.Cut(target, "@")
	m.Enqueue(source, "", target)
	m.pinned = append(m.pinned, m.manifests[target]...)
	m.pick(m.list, m.listWithFault, m.listWithOutage, func() {})()
}

func (m *model) list() {
	m.Resolve()
	m.listedTags = maps.Clone(m.tags)
}

// listWithOutage fails only the requests for the last pinned digest, so that no other gap hides its own.
func (m *model) listWithOutage() {
	m.Registry.StubResponse(m.lastPinnedDigest, http.StatusServiceUnavailable, "")
	m.list()
	m.Registry.ClearStubs()
}

func (m *model) listWithFault() {
	fault := m.pick("/tags/list", "/manifests/", "/manifests/1", "/manifests/latest", "/manifests/sha256:", "/blobs/", "team/api/")
	status := m.pick(http.StatusInternalServerError, http.StatusForbidden)
	if fault != "/tags/list" && fault != "team/api/" && m.pick(true, false) {
		status = http.StatusNotFound // For a tag list, a 404 is a valid answer: the repository is empty.
	}
	m.Registry.StubResponse(fault, status, "")
	m.list()
	m.Registry.ClearStubs()
}

// scan claims every due row, and fails one in failureRatio.
func (m *model) scan(failureRatio int) {
	q := queue.New(m.Pool)
	defer q.Close()
	claims, err := q.Claim(m.Context(), weirtype.ClaimRequest{Scanner: "syft", Limit: weirtype.MaxBatch, Lease: time.Hour})
	require.NoError(m, err)
	slices.SortFunc(claims, func(a, b weirtype.Claim) int { return strings.Compare(a.Target, b.Target) })
	for _, claim := range claims {
		outcome := weirtype.Done
		if failureRatio > 0 && m.random.IntN(failureRatio) == 0 {
			outcome = weirtype.Failed
		}
		m.Complete([]weirtype.Claim{claim}, outcome, report)
		m.scanned[claim.Target] = m.scanned[claim.Target] || outcome == weirtype.Done
	}
}

func (m *model) retryFailedScans() {
	m.Exec(`SELECT weir.requeue(ARRAY(SELECT id FROM weir.target_queue WHERE kind = 'digest' AND status = 'failed'), clock_timestamp())`)
	m.scan(0)
}

// checkCoverage returns whether coverage is complete, and fails the test if it is wrongly so.
func (m *model) checkCoverage(step int) bool {
	if !m.summarize(weirtype.CoverageFilter{}).IsComplete() {
		return false
	}
	for _, target := range slices.Concat(append(slices.Collect(maps.Values(m.listedTags)), m.pinned)...) {
		require.True(m, m.scanned[target], "step %d: coverage is complete, but %s has no successful scan", step, target)
	}
	return true
}

func TestCoverage_CompleteImpliesEveryImageIsScanned(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{
				fixture: newFixture(t, "requests_per_minute: 600000"), random: rand.New(rand.NewPCG(seed, 0)), repositories: []string{"team/api", "team/api-dev"},
				tags: map[string][]string{}, manifests: map[string][]string{}, scanned: map[string]bool{},
			}
			m.push()
			m.Discover(m.repositories...)
			completeCount := 0
			for step := range 25 {
				for range 1 + m.random.IntN(2) {
					m.pick(m.push, m.push, m.deleteTag)()
				}
				m.pick(m.list, m.list, m.listWithFault, m.listWithFault, m.pin, m.pin)()
				m.checkCoverage(step)
				m.pick(func() { m.scan(3) }, m.retryFailedScans)()
				if m.checkCoverage(step) {
					completeCount++
				}
			}
			require.Positive(t, completeCount, "the property was never exercised")

			m.push()
			m.list()
			m.retryFailedScans()
			require.True(t, m.checkCoverage(-1), "without faults, coverage must become complete: %+v", m.summarize(weirtype.CoverageFilter{}).Reasons)
		})
	}
}
