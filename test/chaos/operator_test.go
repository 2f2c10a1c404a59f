//go:build chaos

package chaos

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/weirq/weir/internal/testutil"
)

const pruneAge = 3 * time.Second

// operator changes the config, applies holds and prunes through the command line. It retries failed commands.
type operator struct {
	d         *deployment
	generator *loadGenerator
	cycles    []*holdCycle

	configMu       sync.Mutex
	isRetired      map[string]bool
	rescanInterval string

	mu             sync.Mutex
	manifests      map[string]*manifest
	rejectionCount int
}

// holdCycle is a source's position in the sequence retire, hold, restore, reactivate.
type holdCycle struct {
	sync.Mutex
	source    string
	stepCount int
}

// manifest is the output of `weir policy plan`, and whether an apply of it succeeded.
type manifest struct {
	Hash      string `json:"hash"`
	Entries   int64  `json:"entries"`
	isApplied bool
}

func newOperator(d *deployment, generator *loadGenerator) *operator {
	return &operator{
		d: d, generator: generator, cycles: []*holdCycle{{source: sourceGrowing}, {source: sourceBuilds}},
		isRetired: map[string]bool{}, rescanInterval: "15s", manifests: map[string]*manifest{},
	}
}

// advanceCycle is the fault that runs the next step of one source's cycle. It returns
// "" if both sources have a step in progress or the step changed nothing.
func (o *operator) advanceCycle(random *rand.Rand) string {
	for _, i := range random.Perm(len(o.cycles)) {
		if c := o.cycles[i]; c.TryLock() {
			defer c.Unlock()
			return o.runStep(c, random)
		}
	}
	return ""
}

func (o *operator) runStep(c *holdCycle, random *rand.Rand) string {
	queries := o.generator.queries[c.source]
	query := queries[c.stepCount/4%len(queries)]
	c.stepCount++
	switch c.stepCount % 4 {
	case 1:
		o.publishConfig(func() { o.isRetired[query] = true })
		return "retire a query"
	case 2:
		defer o.pauseSource(c.source)()
		o.generator.enqueueBatch(c.source, query, 20) // gives the hold rows even if the backlog is empty
		return nameIfFired("apply a hold", o.applyPlan(c.source, random, "--source", c.source))
	case 3:
		o.publishConfig(func() { delete(o.isRetired, query) })
		return "restore a query"
	default:
		return nameIfFired("reverse a hold", o.reactivateHolds(c.source, random))
	}
}

// revertChanges restores every query and reverses every hold. It also turns rescans off, so that the queue can drain.
func (o *operator) revertChanges() {
	o.publishConfig(func() {
		clear(o.isRetired)
		o.rescanInterval = "off"
	})
	for _, c := range o.cycles {
		o.reactivateHolds(c.source, rand.New(rand.NewPCG(0, 0)))
	}
}

func (o *operator) publishConfig(applyChange func()) {
	o.configMu.Lock()
	defer o.configMu.Unlock()
	applyChange()
	path := filepath.Join(o.d.weir.Dir, "weir.yaml")
	if err := os.WriteFile(path, []byte(o.generator.buildConfig(o.isRetired, o.rescanInterval)), 0o600); err != nil {
		o.d.t.Error(err)
	}
	o.retryCommand("config", "apply", "--config", path)
}

func (o *operator) pauseSource(source string) (resume func()) {
	o.retryCommand("source", "pause", source)
	return func() { o.retryCommand("source", "resume", source) }
}

func (o *operator) reactivateHolds(source string, random *rand.Rand) (hasReactivated bool) {
	type policyRecord struct {
		Hash, Source string
		Cold         int
	}
	defer o.pauseSource(source)()
	for _, hold := range o.d.decodeLines[policyRecord](o.retryCommand("policy", "log")) {
		if hold.Source == source && hold.Cold > 0 {
			hasReactivated = o.applyPlan(source, random, "--reactivate", hold.Hash) || hasReactivated
		}
	}
	return hasReactivated
}

// applyPlan plans and applies until that succeeds. One time in three it first
// starts an apply and kills the command, whose job may still run.
func (o *operator) applyPlan(source string, random *rand.Rand, planArgs ...string) (hasEntries bool) {
	path := filepath.Join(o.d.weir.Dir, source+".plan")
	o.d.retry(func() error {
		planned := o.d.decodeLines[manifest](o.retryCommand(append([]string{"policy", "plan", "--out", path}, planArgs...)...))
		if len(planned) == 0 || planned[0].Entries == 0 {
			return nil
		}
		m := &planned[0]
		hasEntries = true
		args := []string{"policy", "apply", path, "--hash", m.Hash, "--reason", "chaos"}
		if random.IntN(3) == 0 {
			_, _ = runCommand(o.d.weir, pickDuration(random, 20*time.Millisecond, 200*time.Millisecond), args...)
		}
		stdout, err := runCommand(o.d.weir, testutil.Timeout, args...)

		o.mu.Lock()
		defer o.mu.Unlock()
		o.manifests[m.Hash] = m
		if m.isApplied = err == nil; !m.isApplied && len(stdout) > 0 {
			o.rejectionCount++
		}
		return err
	})
	return hasEntries
}

func (o *operator) pruneHistory() error {
	_, err := runCommand(o.d.weir, testutil.Timeout, "prune", "--older-than", pruneAge.String())
	return err
}

func (o *operator) retryCommand(args ...string) (stdout []byte) {
	o.d.retry(func() (err error) {
		stdout, err = runCommand(o.d.weir, testutil.Timeout, args...)
		return err
	})
	return stdout
}
