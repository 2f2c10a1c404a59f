//go:build integration

package e2e_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/coveragetest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/realregistry"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestIntegrationWeek_IsCoveredWithoutRedundantScans(t *testing.T) {
	t.Parallel()
	r, url := realregistry.Start(t), pgtest.URL(t)
	k := &weekModel{
		t: t, registry: r, weir: weirtest.New(t).WithDatabase(url), pool: pgtest.Open(t, url),
		scannedOn: map[scanKey]int{}, due: map[scanKey]int{},
	}
	amd64, arm64 := r.Image("linux/amd64", "web"), r.Image("linux/arm64", "web")
	api := r.Image("linux/amd64", "api-1")

	k.simulateDay("push", func() {
		r.Push("team/api:1", api)
		r.Push("team/api:latest", api)
		r.Push("team/api:doomed", r.Image("linux/amd64", "doomed"))
		r.PushIndex("team/web:1", amd64, r.Attestation())
		r.Push("team/tools/lint:1", r.Image("linux/amd64", "lint"))
		r.Push("team/tools/mirror:1", api)
		r.Push("other/app:1", r.Image("linux/amd64", "excluded"))
		k.configure("team/*", `^team/[^/]+$`, "syft")
		k.weir.Serve()
	})
	k.simulateDay("move a tag", func() { r.Push("team/api:latest", r.Image("linux/amd64", "api-2")) })
	k.simulateDay("delete a tag", func() { r.Delete("team/api:doomed") })
	k.simulateDay("add a platform", func() { r.PushIndex("team/web:1", amd64, arm64, r.Attestation()) })
	k.simulateDay("edit the pattern", func() { k.configure("team/**", `^team/`, "syft") })
	k.simulateDay("stop the registry", func() {
		images := k.listImages()
		r.Stop()
		expected := append(k.buildExpectedLines(images), "query team/** listing_failed")
		for _, image := range images {
			expected = append(expected, "repository "+image.repository+" listing_failed")
		}
		k.waitForCoverage(expected)
		r.Resume()
		r.Push("team/api:2", r.Image("linux/amd64", "api-3"))
	})
	k.simulateDay("add a scanner", func() { k.configure("team/**", `^team/`, "syft", "config") })
	k.simulateDay("no scan is due", func() {})
	k.simulateDay("rescan one scanner by hand", func() {
		k.weir.RequireSuccess("rescan", "--scanner", "config")
		k.forced = "config"
	})

	require.Contains(t, k.weir.RequireSuccess("coverage").Stdout, "Covered: 14 lines")
}

// scanKey is a scanner and a digest, with or without its repository.
type scanKey struct{ scanner, subject string }

// listedImage is one image of one tag, as crane lists it.
type listedImage struct{ repository, tag, platform, digest string }

// weekModel computes which scans are due from crane's listings alone.
type weekModel struct {
	t        *testing.T
	registry *realregistry.Registry
	weir     *weirtest.Weir
	pool     *pgxpool.Pool

	today    int
	pattern  *regexp.Regexp
	scanners []string
	// forced is a scanner whose rescan was requested today.
	forced string
	// scannedOn is the day of the last scan, by digest and by target. due counts scans by digest.
	scannedOn, due map[scanKey]int
}

// configure sets an interval of 6.5 days: a scan is due at an age of 6 days, before it is stale.
func (k *weekModel) configure(query, pattern string, scanners ...string) {
	k.pattern, k.scanners = regexp.MustCompile(pattern), scanners
	k.weir.Apply("scanners: [" + strings.Join(scanners, ", ") + "]\nsources:\n" + k.registry.Source("ours",
		`queries: ["`+query+`"]`, "pass_interval: 1s", "retry: {backoff_min: 1s, backoff_max: 2s}",
		"resolver: {refresh_interval: 1s}", "scan: {rescan_interval: 156h}"))
}

// simulateDay ages the scans by a day and runs event. Coverage must show the resulting gaps, and
// none after the scanners have run.
func (k *weekModel) simulateDay(name string, event func()) {
	k.today++
	k.t.Logf("day %d: %s", k.today, name)
	coveragetest.AgeScans(k.t, k.pool, 24*time.Hour)
	event()
	images := k.listImages()
	k.waitForCoverage(k.buildExpectedLines(images))

	for _, scanner := range k.scanners {
		command := []string{"--", "crane", "config", "{}"}
		if scanner == "syft" {
			command = realregistry.Syft()
		}
		k.weir.RequireSuccess(append([]string{"work", "--drain", "--scanner", scanner, "--out", "reports"}, command...)...)
		for _, image := range images {
			content := scanKey{scanner, image.digest}
			if last := k.scannedOn[content]; last == 0 || k.isRescanDue(scanner, last) {
				k.scannedOn[content] = k.today
				k.due[content]++
			}
			k.scannedOn[scanKey{scanner, image.repository + "@" + image.digest}] = k.scannedOn[content]
		}
	}
	for _, line := range k.waitForCoverage(k.buildExpectedLines(images)) {
		report, err := os.ReadFile(*line.Output)
		require.NoError(k.t, err)
		require.Equal(k.t, fmt.Sprintf("%x", sha256.Sum256(report)), *line.OutputSHA256)
		age := k.today - k.scannedOn[scanKey{line.Scanner, line.Digest}]
		require.WithinDuration(k.t, time.Now().Add(-time.Duration(age)*24*time.Hour), *line.ScannedAt, 12*time.Hour)
	}
	require.Equal(k.t, k.due, k.countReports())
}

func (k *weekModel) isRescanDue(scanner string, lastScanDay int) bool {
	return k.today-lastScanDay >= 6 || scanner == k.forced && lastScanDay < k.today
}

func (k *weekModel) buildExpectedLines(images []listedImage) (lines []string) {
	for _, image := range images {
		for _, scanner := range k.scanners {
			state := "covered"
			if last := k.scannedOn[scanKey{scanner, image.repository + "@" + image.digest}]; last == 0 {
				state = "waiting pending"
			} else if k.isRescanDue(scanner, last) {
				state = "covered pending"
			}
			lines = append(lines, fmt.Sprint(image, " ", scanner, " ", state))
		}
	}
	return lines
}

// waitForCoverage waits until the report has the expected lines, checks the exit status, and returns them.
func (k *weekModel) waitForCoverage(expected []string) (lines []weirtype.CoverageLine) {
	expected = slices.Compact(slices.Sorted(slices.Values(expected)))
	var actual []string
	defer func() {
		if !slices.Equal(expected, actual) {
			k.t.Logf("expected:\n%s\nactual:\n%s", strings.Join(expected, "\n"), strings.Join(actual, "\n"))
		}
	}()
	testutil.WaitUntil(k.t, "coverage to agree with crane", func() bool {
		r := k.weir.Run("coverage", "--json")
		lines, actual = weirtest.Decode[weirtype.CoverageLine](k.t, r.Stdout), nil
		code := exitOK
		for _, l := range lines {
			image, state := listedImage{l.Repository, l.Tag, l.ImagePlatform, l.Digest}, "covered"
			if l.Gap != nil {
				code, state = exitFailure, string(*l.Gap)+" "+l.Status
			} else if l.Status != weirtype.StatusDone {
				state += " " + l.Status
			}
			if l.Kind == weirtype.LineImage {
				actual = append(actual, fmt.Sprint(image, " ", l.Scanner, " ", state))
			} else {
				actual = append(actual, fmt.Sprint(l.Kind, " ", cmp.Or(l.Repository, l.Query), " ", *l.Gap))
			}
		}
		require.Equal(k.t, code, r.Code, r.Stderr)
		slices.Sort(actual)
		return slices.Equal(expected, actual)
	})
	return lines
}

// countReports counts the reports on disk.
func (k *weekModel) countReports() map[scanKey]int {
	counts := map[scanKey]int{}
	for _, scanner := range k.scanners {
		require.NoError(k.t, filepath.WalkDir(filepath.Join(k.weir.Dir, "reports", scanner), func(path string, _ os.DirEntry, err error) error {
			if filepath.Ext(path) == ".out" {
				counts[scanKey{scanner, strings.Replace(filepath.Base(filepath.Dir(path)), "-", ":", 1)}]++
			}
			return err
		}))
	}
	return counts
}

// listImages uses crane to list every runnable image of the repositories that match.
func (k *weekModel) listImages() (images []listedImage) {
	for path := range strings.FieldsSeq(k.runCrane("catalog", k.registry.Host)) {
		if !k.pattern.MatchString(path) {
			continue
		}
		repository := k.registry.Host + "/" + path
		for tag := range strings.FieldsSeq(k.runCrane("ls", repository)) {
			var index v1.IndexManifest
			require.NoError(k.t, json.Unmarshal([]byte(k.runCrane("manifest", repository+":"+tag)), &index))
			for _, entry := range index.Manifests {
				if entry.Platform.OS != "unknown" {
					images = append(images, listedImage{repository, tag, entry.Platform.String(), entry.Digest.String()})
				}
			}
			if len(index.Manifests) == 0 {
				var platform v1.Platform
				require.NoError(k.t, json.Unmarshal([]byte(k.runCrane("config", repository+":"+tag)), &platform))
				images = append(images, listedImage{repository, tag, platform.String(), k.runCrane("digest", repository+":"+tag)})
			}
		}
	}
	return images
}

func (k *weekModel) runCrane(args ...string) string {
	cmd := exec.CommandContext(k.t.Context(), "crane", args...)
	cmd.Env = []string{"HOME=" + k.weir.Dir}
	out, err := cmd.Output()
	require.NoError(k.t, err, "crane %q", args)
	return strings.TrimSpace(string(out))
}
