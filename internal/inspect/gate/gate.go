// Package gate decides whether images are scanned and clean, and waits until they are.
//
// A gate has no row. Its first request resolves the references again and pins the digests
// among them; each later one carries the start time, so any node can continue it. Whether
// an image is scanned is decided by package coverage.
package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/core/configstore"
	"github.com/weirq/weir/internal/inspect/coverage"
	"github.com/weirq/weir/queries"
)

// The poll interval is a tenth of the gate's age, within these bounds.
const (
	minPollInterval = 10 * time.Millisecond
	maxPollInterval = 500 * time.Millisecond
)

type gate struct {
	pool    *pgxpool.Pool
	request weirtype.GateRequest
	// id is the start time in microseconds, a dot and random text.
	id                  string
	startedAt, deadline time.Time
	targets             []queries.StagedTarget
	rules               coverage.Rules
	// scanners are those of the request, and their inputs.
	scanners []string
}

// Poll starts or resumes a gate on targets, which are poll.References after routing, and
// waits up to poll.Wait for a final result. poll must be valid.
func Poll(ctx context.Context, pool *pgxpool.Pool, poll weirtype.GatePoll, targets []queries.StagedTarget) (result weirtype.GateResult, err error) {
	g := &gate{pool: pool, request: poll.GateRequest, id: poll.Resume, targets: targets}
	if g.rules, err = coverage.ReadRules(ctx, pool); err != nil {
		return result, err
	}
	if g.scanners, err = g.listScanners(ctx); err != nil {
		return result, err
	}
	if poll.Resume == "" {
		g.id = fmt.Sprintf("%d.%s", g.rules.Now.UnixMicro(), rand.Text())
	}
	if g.startedAt, err = parseStartTime(g.id); err != nil {
		return result, err
	}
	g.deadline = g.startedAt.Add(cmp.Or(poll.Timeout.Duration(), weirtype.DefaultGateTimeout))
	if poll.Resume == "" {
		err = g.start(ctx)
	} else {
		err = g.resume(ctx)
	}
	if err != nil {
		return result, err
	}
	if result, err = g.waitForResult(ctx, g.rules.Now.Add(poll.Wait.Duration())); err != nil {
		return result, fmt.Errorf("check the gate: %w", err)
	}
	if result.Result == weirtype.GateWaiting {
		result.Resume = g.id
	} else if err := queries.New(pool).EndGatePins(ctx, g.getHolder()); err != nil {
		return result, fmt.Errorf("end the gate's pins: %w", err)
	}
	return result, nil
}

func (g *gate) listScanners(ctx context.Context) ([]string, error) {
	if len(g.request.Scanners) == 0 {
		return g.rules.Scanners, nil
	}
	cfg, _, err := configstore.Current(ctx, g.pool)
	if err != nil {
		return nil, err
	}
	var scanners []string
	for _, name := range g.request.Scanners {
		if !slices.Contains(cfg.Scanners, name) { // A removed scanner would never get a row.
			return nil, weirtype.NewUnknownNameError(weirtype.ErrUnknownScanner, name, cfg.Scanners)
		}
		for ; name != "" && !slices.Contains(scanners, name); name = cfg.ScannerSettings[name].Input {
			scanners = append(scanners, name)
		}
	}
	return scanners, nil
}

func parseStartTime(id string) (time.Time, error) {
	const maxIDBytes = 64
	digits, _, _ := strings.Cut(id, ".")
	microseconds, err := strconv.ParseUint(digits, 10, 56)
	if err != nil || weirtype.CheckText("resume", id, maxIDBytes) != nil {
		return time.Time{}, weirtype.Invalidf("invalid resume %.64q; expected the value of the previous response", id)
	}
	return time.UnixMicro(int64(microseconds)), nil
}

func (g *gate) getHolder() string { return "gate:" + g.id }

func (g *gate) start(ctx context.Context) error {
	for _, target := range g.targets {
		if reference := g.parseTarget(target); reference != (ref.Ref{}) && reference.Name() == target.Target {
			return weirtype.Invalidf("%s has no tag or digest; expected a reference such as %[1]s:latest", target.Target)
		}
	}
	err := pgx.BeginFunc(ctx, g.pool, func(tx pgx.Tx) error {
		for _, target := range g.targets {
			if err := g.startTarget(ctx, tx, target); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("start the gate: %w", err)
	}
	return nil
}

// resume renews the pins, which have ended if the response with the final result was
// lost, or if this request is more than pinGracePeriod after the deadline.
func (g *gate) resume(ctx context.Context) error {
	until := slices.MaxFunc([]time.Time{g.deadline, g.rules.Now}, time.Time.Compare).Add(pinGracePeriod)
	if err := queries.New(g.pool).RenewGatePins(ctx, until, g.getHolder()); err != nil {
		return fmt.Errorf("renew the gate's pins: %w", err)
	}
	return nil
}

func (g *gate) startTarget(ctx context.Context, db queries.DBTX, target queries.StagedTarget) error {
	return queries.New(db).StartGate(ctx, queries.StartGateParams{
		Source: target.Source, Kind: target.Kind, Targets: []string{target.Target},
		Priority: weirtype.GatePriority, Holder: g.getHolder(), Until: g.deadline.Add(pinGracePeriod),
	})
}

// pinGracePeriod keeps the pins for the check that follows the deadline. They expire
// by themselves only if the caller never makes that request.
const pinGracePeriod = 10 * time.Second

// parseTarget returns the zero Ref for an external target.
func (g *gate) parseTarget(target queries.StagedTarget) ref.Ref {
	if g.rules.Sources[target.Source].Driver == config.DriverExternal {
		return ref.Ref{}
	}
	reference, _ := ref.Parse(target.Target) // It is canonical.
	return reference
}

// waitForResult checks the gate until its result is final or the database's time reaches until.
func (g *gate) waitForResult(ctx context.Context, until time.Time) (weirtype.GateResult, error) {
	for {
		result, err := g.check(ctx)
		if err != nil || result.Result != weirtype.GateWaiting || !g.rules.Now.Before(until) {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, ctx.Err()
		case <-time.After(min(max(g.rules.Now.Sub(g.startedAt)/10, minPollInterval), maxPollInterval)):
		}
		if g.rules.Now, err = queries.New(g.pool).GetStatusClock(ctx); err != nil {
			return result, err
		}
	}
}

// check returns the current result. A gap that waiting cannot close ends the gate
// immediately, and findings end it when every scan is done, so that all are reported.
func (g *gate) check(ctx context.Context) (weirtype.GateResult, error) {
	var images []image
	for _, target := range g.targets {
		targetImages, err := g.checkTarget(ctx, target)
		if err != nil {
			return weirtype.GateResult{}, err
		}
		images = append(images, targetImages...)
	}
	result := weirtype.GateResult{Findings: []weirtype.Finding{}}
	isOverdue := !g.rules.Now.Before(g.deadline)
	// One snapshot, so that a report cannot be replaced between its check and its findings.
	err := postgres.RunReadOnlyTx(ctx, g.pool, func(db *queries.Queries) (err error) {
		if err := g.checkReports(ctx, db, images); err != nil {
			return err
		}
		if g.request.FailOn != "" && (isOverdue || getOutcome(images) != weirtype.GateWaiting) {
			result.Findings, err = g.checkFindings(ctx, db, images)
		}
		return err
	})
	if err != nil {
		return result, err
	}
	if result.Result = getOutcome(images); result.Result == weirtype.GateWaiting && isOverdue {
		result.Result = weirtype.GateTimeout
	}
	for _, i := range images {
		result.Images = append(result.Images, i.GateImage)
	}
	return result, nil
}

// getOutcome returns the worst result of images. It is passed only if an image passed.
func getOutcome(images []image) weirtype.GateOutcome {
	for _, outcome := range []weirtype.GateOutcome{weirtype.GateFailed, weirtype.GateWaiting, weirtype.GatePassed} {
		if slices.ContainsFunc(images, func(i image) bool { return i.Result == outcome }) {
			return outcome
		}
	}
	return weirtype.GateFailed
}
