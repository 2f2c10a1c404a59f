//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

// The repositories of sourcePushed.
const (
	webhookRepository  = "pushed/webhook"
	workloadRepository = "pushed/workload"
	sqlGateRepository  = "pushed/gate-sql"
	httpGateRepository = "pushed/gate-http"
)

const (
	clusterName    = "production"
	gateTimeout    = 10 * time.Second
	webhookTimeout = 5 * time.Second
)

// gateRecord is one `weir gate`. target is the image that the tag pointed at, and result is empty after an error.
type gateRecord struct {
	target, output string
	result         weirtype.GateOutcome
	endedAt        time.Time
}

type syncedImage struct {
	syncIndex   int
	target      string
	isConfirmed bool
}

// pushWithWebhook pushes a new tag and sends Docker Hub's notification once.
func (g *loadGenerator) pushWithWebhook(token string) {
	tag := fmt.Sprint("v", g.incrementCounter(webhookRepository))
	target := g.pushTag(webhookRepository, fakehub.NewTag(tag, webhookRepository+tag))
	isConfirmed := g.sendWebhook(token, fmt.Sprintf(`{"push_data": {"tag": %q}, "repository": {"repo_name": %q}}`, tag, webhookRepository))
	g.recordInputs(
		input{source: sourcePushed, kind: "anchor", target: "docker.io/" + webhookRepository + ":" + tag, isConfirmed: isConfirmed},
		input{source: sourcePushed, kind: "digest", target: target, isConfirmed: isConfirmed})
}

func (g *loadGenerator) sendWebhook(token, payload string) (isConfirmed bool) {
	ctx, cancel := context.WithTimeout(g.d.t.Context(), webhookTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.d.getServerURL()+"/api/v1/hooks/"+sourcePushed+"?token="+token, strings.NewReader(payload))
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// pushAndGate moves a tag to a new image and gates the tag. The images of a repository
// are alternately clean and vulnerable, so a result for the previous image is wrong.
func (g *loadGenerator) pushAndGate(user *weirtest.Weir, repository string, timeout time.Duration) weirtype.GateOutcome {
	pushIndex := g.incrementCounter(repository)
	var tag fakehub.Tag
	for nonce := 0; nonce == 0 || isVulnerable(tag.Digest) != (pushIndex%2 == 0); nonce++ {
		tag = fakehub.NewTag("release", fmt.Sprint(repository, pushIndex, "/", nonce))
	}
	record := gateRecord{target: g.pushTag(repository, tag)}
	reference := "docker.io/" + repository + ":release"
	stdout, _ := runCommand(user, timeout+time.Minute, "gate", "--source", sourcePushed, "--scanner", "match", "--fail-on", "high", "--timeout", timeout.String(), reference)
	record.output, record.endedAt = string(stdout), time.Now()
	for _, result := range g.d.decodeLines[weirtype.GateResult](stdout) {
		record.result = result.Result
	}
	isConfirmed := record.result == weirtype.GatePassed || record.result == weirtype.GateFailed
	g.recordInputs(
		input{source: sourcePushed, kind: "anchor", target: reference, isConfirmed: isConfirmed},
		input{source: sourcePushed, kind: "digest", target: record.target, isConfirmed: isConfirmed})

	g.mu.Lock()
	defer g.mu.Unlock()
	g.gates = append(g.gates, record)
	return record.result
}

// syncWorkloads replaces the cluster's images with two new ones and one from the previous sync.
func (g *loadGenerator) syncWorkloads(user *weirtest.Weir) error {
	syncIndex := g.incrementCounter(workloadRepository)
	targets := make([]string, 3)
	for i := range targets {
		tag := fmt.Sprint("v", 2*syncIndex+i)
		targets[i] = g.pushTag(workloadRepository, fakehub.NewTag(tag, workloadRepository+tag))
	}
	_, err := runCommand(user.WithStdin(strings.Join(targets, "\n")+"\n"), testutil.Timeout, "workloads", "sync", "--cluster", clusterName, "-")

	g.mu.Lock()
	defer g.mu.Unlock()
	for _, target := range targets {
		g.syncedImages = append(g.syncedImages, syncedImage{syncIndex: syncIndex, target: target, isConfirmed: err == nil})
		g.inputs = append(g.inputs,
			input{source: sourcePushed, kind: "anchor", target: target},
			input{source: sourcePushed, kind: "digest", target: target, isConfirmed: err == nil})
	}
	return err
}
