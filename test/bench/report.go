package main

import (
	"fmt"
	"runtime"
	"slices"
	"time"
)

const rowFormat = "%-50s %12s %12s %7s  %-22s %s\n"

func (b *bench) printHeading() {
	var version, fsync, synchronous, buffers string
	check(b.admin.QueryRow(b.ctx, `SELECT current_setting('server_version'), current_setting('fsync'),
		current_setting('synchronous_commit'), current_setting('shared_buffers')`).Scan(&version, &fsync, &synchronous, &buffers))
	if fsync != "on" || synchronous != "on" {
		check(fmt.Errorf("the server has fsync=%s and synchronous_commit=%s; both must be on", fsync, synchronous))
	}
	fmt.Printf("PostgreSQL %s, fsync and synchronous_commit on, shared_buffers %s; %d cores; median of %d alternating runs\n\n",
		version, buffers, runtime.NumCPU(), b.runs)
	fmt.Printf(rowFormat, "work", "Weir", "beside it", "ratio", "goal", "")
}

// measureAlternately runs the sides in round-robin order, b.runs times, and returns the median of every
// figure that each side reports.
func (b *bench) measureAlternately(sides ...func() []float64) [][]float64 {
	samples := make([][][]float64, len(sides))
	for range b.runs {
		for i, side := range sides {
			runtime.GC()
			samples[i] = append(samples[i], side())
		}
	}
	medians := make([][]float64, len(sides))
	for i, runs := range samples {
		for figure := range runs[0] {
			var values []float64
			for _, run := range runs {
				values = append(values, run[figure])
			}
			medians[i] = append(medians[i], getQuantile(values, 0.5))
		}
	}
	return medians
}

func getQuantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[min(int(q*float64(len(values))), len(values)-1)]
}

// measureRate times work and returns n per second.
func measureRate(n int, work func()) float64 {
	startedAt := time.Now()
	work()
	return float64(n) / time.Since(startedAt).Seconds()
}

func millisecondsSince(t time.Time) float64 { return time.Since(t).Seconds() * 1000 }

// printRate reports a rate that should be at least goal times the other.
func printRate(work string, weir, other, goal float64, otherName string) {
	printRow(work, fmt.Sprintf("%.0f/s", weir), fmt.Sprintf("%.0f/s", other), fmt.Sprintf("%.2fx", weir/other),
		fmt.Sprintf("%gx %s", goal, otherName), weir >= goal*other)
}

// printTime reports milliseconds that should be at most goal times the other.
func printTime(work string, weir, other, goal float64, otherName string) {
	printRow(work, fmt.Sprintf("%.2f ms", weir), fmt.Sprintf("%.2f ms", other), fmt.Sprintf("%.2fx", weir/other),
		fmt.Sprintf("<=%gx %s", goal, otherName), weir <= goal*other)
}

// printLimit reports a figure that should stay under a limit.
func printLimit(work string, value, limit float64, unit string) {
	printRow(work, fmt.Sprintf("%.2f %s", value, unit), "", "", fmt.Sprintf("<%g %s", limit, unit), value < limit)
}

// printFigure reports a figure that has no goal.
func printFigure(work, figure string) { fmt.Printf(rowFormat, work, figure, "", "", "", "") }

func printRow(work, weir, other, ratio, goal string, met bool) {
	outcome := "met"
	if !met {
		outcome = "MISSED"
	}
	fmt.Printf(rowFormat, work, weir, other, ratio, goal, outcome)
}
