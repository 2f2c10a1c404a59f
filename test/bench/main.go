// Command bench compares Weir with River on one durable PostgreSQL, through
// public interfaces. docs/performance.md explains each scenario.
//
//	go run ./test/bench [-runs 3] [-targets 200000] [scenario...|all]
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

type scenario struct {
	name string
	// long scenarios take many minutes, and run only when named or under "all".
	long bool
	run  func(*bench)
}

func listScenarios() []scenario {
	return []scenario{
		{name: "drain", run: (*bench).measureDrain},
		{name: "admit", run: (*bench).measureAdmission},
		{name: "latency", run: (*bench).measureLatency},
		{name: "work", run: (*bench).measureWorkCommand},
		{name: "resolver", run: (*bench).measureResolver},
		{name: "idle", run: (*bench).measureIdleNode},
		{name: "hold", long: true, run: (*bench).measureHold},
		{name: "coverage", long: true, run: (*bench).measureCoverage},
		{name: "rescan", long: true, run: (*bench).measureRescan},
		{name: "indexing", run: (*bench).measureIndexing},
		{name: "interfaces", long: true, run: (*bench).measureInterfaces},
		{name: "gate", long: true, run: (*bench).measureGate},
		{name: "workloads", long: true, run: (*bench).measureWorkloadSync},
		{name: "graphile", long: true, run: (*bench).measureGraphile},
		{name: "registry-listing", long: true, run: (*bench).measureRegistryListing},
		{name: "registry-refresh", long: true, run: (*bench).measureRegistryRefresh},
		{name: "retention", long: true, run: (*bench).measureRetention},
		{name: "push", long: true, run: (*bench).measurePush},
		{name: "large-report", long: true, run: (*bench).measureLargeReport},
		{name: "file", long: true, run: (*bench).measureFileImport},
		{name: "large", long: true, run: (*bench).measureLargeQueue},
		{name: "snapshot", long: true, run: (*bench).measureOldSnapshot},
	}
}

func main() {
	if len(os.Args) == 4 && os.Args[1] == workerCommand {
		runLatencyWorker(os.Args[2], os.Args[3])
		return
	}
	b := &bench{}
	flag.IntVar(&b.runs, "runs", 3, "alternating runs of each side; the median is reported")
	flag.IntVar(&b.targets, "targets", 200_000, "targets in a drain or admission")
	flag.IntVar(&b.queueRowCount, "ledger", 10_000_000, "rows in the large ledger")
	flag.IntVar(&b.bulk, "bulk", 1_000_000, "rows in a file, a hold, a backlog or a coverage report; ten times the images in interfaces")
	flag.IntVar(&b.images, "images", 200, "images in the simulated year of daily rescans")
	flag.DurationVar(&b.soak, "soak", 3*time.Minute, "steady work under the old snapshot")
	flag.Parse()

	selected, err := selectScenarios(flag.Args())
	if err == nil {
		err = b.measure(selected)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func selectScenarios(names []string) ([]scenario, error) {
	var selected []scenario
	var known []string
	for _, s := range listScenarios() {
		known = append(known, s.name)
		if slices.Contains(names, s.name) || slices.Contains(names, "all") || (len(names) == 0 && !s.long) {
			selected = append(selected, s)
		}
	}
	for _, name := range names {
		if name != "all" && !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no scenario %q; there are %v and all", name, known)
		}
	}
	return selected, nil
}

// failure carries an error out of a scenario. It aborts the benchmark.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (b *bench) measure(selected []scenario) (err error) {
	defer func() {
		p := recover()
		if f, ok := p.(failure); ok {
			err = f.error
		} else if p != nil {
			panic(p)
		}
	}()
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	defer b.startServer()()
	b.buildWeir()
	b.printHeading()
	for _, s := range selected {
		s.run(b)
	}
	return nil
}
