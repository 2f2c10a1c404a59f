package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/base/postgres"
)

const latencySamples = 500

// workerCommand makes the benchmark's executable run as the worker of "weir" or "river".
const workerCommand = "latency-worker"

func (b *bench) measureLatency() {
	m := b.measureAlternately(
		func() []float64 {
			d := b.newDB(benchConfig)
			defer d.drop()
			return d.measureStartLatency("weir", d.enqueue)
		},
		func() []float64 {
			d := b.newDB(benchConfig)
			defer d.drop()
			p := d.newPeer(1, nil)
			defer p.close()
			return d.measureStartLatency("river", p.enqueue)
		},
	)
	printTime("enqueue to handler start, idle queue, p50", m[0][0], m[1][0], 1, "River")
	printTime("enqueue to handler start, idle queue, p99", m[0][1], m[1][1], 1, "River")
}

func (d *db) workInBackground(inFlight int, handle func(target string)) (stop func()) {
	ctx, cancel := context.WithCancel(d.ctx)
	var work errgroup.Group
	work.Go(func() error {
		return d.client.Work(ctx, func(_ context.Context, job *client.Job) (any, error) {
			handle(job.Target)
			return nil, nil
		}, client.WithConcurrency(inFlight))
	})
	return func() {
		cancel()
		check(work.Wait())
	}
}

// runLatencyWorker prints each target as its handler starts, until stdin is closed.
func runLatencyWorker(side, url string) {
	const inFlight = 8
	d := &db{bench: &bench{ctx: context.Background()}, url: url}
	d.pool = must(postgres.Open(d.ctx, url))
	d.client = client.New(d.pool)
	printTarget := func(target string) { fmt.Println(target) }
	if side == "river" {
		d.newPeer(inFlight, printTarget).start()
	} else {
		d.workInBackground(inFlight, printTarget)
	}
	must(io.Copy(io.Discard, os.Stdin))
}

// measureStartLatency enqueues one target at a time, at uneven intervals, and returns the
// median and 99th percentile of the milliseconds until its handler starts in another process.
func (d *db) measureStartLatency(side string, enqueue func([]string, int)) []float64 {
	worker := exec.CommandContext(d.ctx, must(os.Executable()), workerCommand, side, d.url)
	worker.Stderr = os.Stderr
	stdin, started := must(worker.StdinPipe()), bufio.NewReader(must(worker.StdoutPipe()))
	check(worker.Start())
	defer func() { check(errors.Join(stdin.Close(), worker.Wait())) }()

	const warmUp = 50
	var times []float64
	for _, target := range generateDigests(0, warmUp+latencySamples) {
		time.Sleep(15*time.Millisecond + rand.N(10*time.Millisecond))
		startedAt := time.Now()
		enqueue([]string{target}, 1)
		must(started.ReadString('\n'))
		times = append(times, millisecondsSince(startedAt))
	}
	return []float64{getQuantile(times[warmUp:], 0.5), getQuantile(times[warmUp:], 0.99)}
}
