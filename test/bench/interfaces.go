package main

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/weirq/weir/client"
)

// operation is one question, as each interface asks it. An empty command or page means that there is none.
type operation struct {
	name          string
	call          func(*client.Client)
	command, page string
}

func (d *db) listOperations() []operation {
	const repository = "registry.example.com/team-0/app-7"
	ctx, firstPage, deployed := d.ctx, client.IndexPageRequest{}, client.ImageFilter{Deployed: true}
	findPackage := func(label, name, command string) operation {
		return operation{"packages NAME, " + label, func(c *client.Client) {
			must(c.GetPackagePage(ctx, client.PackageFilter{Name: name}, firstPage))
		}, command, "/packages?name=" + name}
	}
	findAdvisory := func(label, id, command string) operation {
		return operation{"findings --id, " + label, func(c *client.Client) {
			must(c.GetFindingPage(ctx, client.FindingFilter{ID: id}, firstPage))
		}, command, "/findings?id=" + id}
	}
	return []operation{
		findPackage("in every image", "package-3", ""),
		findPackage("in a few", "package-2550", "packages package-2550"),
		findAdvisory("in every image", "CVE-2099-3", ""),
		findAdvisory("in a few", "CVE-2099-2550", "findings --id CVE-2099-2550"),
		{"all advisories", func(c *client.Client) { must(c.GetAdvisoryPage(ctx, client.FindingFilter{}, firstPage)) }, "", "/findings"},
		{"deployed advisories", func(c *client.Client) {
			must(c.GetAdvisoryPage(ctx, client.FindingFilter{ImageFilter: deployed}, firstPage))
		}, "", "/findings?deployed=yes"},
		{"findings of an image", func(c *client.Client) {
			readAll(c.Findings(ctx, client.FindingFilter{Reference: repository + ":v70"}))
		}, "findings " + repository + ":v70", "/findings?reference=" + repository + ":v70"},
		{"diff", func(c *client.Client) {
			must(c.DiffImages(ctx, client.DiffRequest{From: repository + ":v70", To: repository + ":v71"}))
		}, "diff " + repository + ":v70 " + repository + ":v71", ""},
		{"explain", func(c *client.Client) { must(c.Explain(ctx, repository+":v70")) }, "explain " + repository + ":v70", "/target?name=" + repository + ":v70"},
		{"coverage", func(c *client.Client) { must(c.CoverageSummary(ctx, client.CoverageFilter{})) }, "coverage", "/coverage"},
		{"coverage --deployed", func(c *client.Client) {
			must(c.CoverageSummary(ctx, client.CoverageFilter{Deployed: true}))
		}, "coverage --deployed", "/coverage?deployed=yes"},
		{"workloads list", func(c *client.Client) { readAll(c.Workloads(ctx, client.WorkloadFilter{})) }, "workloads list", "/workloads"},
		{"prune --dry-run", func(c *client.Client) {
			must(c.Prune(ctx, client.PruneRequest{OlderThan: time.Hour, DryRun: true}))
		}, "prune --older-than 1h --dry-run", ""},
		{"status", func(c *client.Client) { must(c.Status(ctx)) }, "status", "/"},
	}
}

func readAll[T any](items iter.Seq2[T, error]) {
	for _, err := range items {
		check(err)
	}
}

// measureInterfaces uses a hundredth and a tenth of -bulk images.
func (b *bench) measureInterfaces() {
	for _, imageCount := range []int{b.bulk / 100, b.bulk / 10} {
		d := b.newIndexedDB(imageCount)
		printLimit(fmt.Sprintf("index size per image, %d images", imageCount), float64(d.queryInt(indexSizeQuery))/float64(imageCount)/1000, 5, "KB")
		d.measureOperations()
		d.drop()
	}
}

func (d *db) measureOperations() {
	n := d.serve()
	defer n.stop()
	d.waitForSummary()
	token := d.createToken("operator")
	remote := must(client.Dial(n.url, token))
	defer remote.Close()
	formatMedian := func(isAvailable bool, run func()) string {
		if !isAvailable {
			return "-"
		}
		return fmt.Sprintf("%.0f", d.measureAlternately(func() []float64 {
			startedAt := time.Now()
			run()
			return []float64{millisecondsSince(startedAt)}
		})[0][0])
	}
	const format = "  %-36s %8s %8s %8s %10s\n"
	fmt.Printf(format, "milliseconds", "Go", "HTTP", "CLI", "dashboard")
	for _, o := range d.listOperations() {
		fmt.Printf(format, o.name, formatMedian(true, func() { o.call(d.client) }), formatMedian(true, func() { o.call(remote) }),
			formatMedian(o.command != "", func() { d.runWeir(nil, strings.Fields(o.command)...) }),
			formatMedian(o.page != "", func() { d.fetchPage(n, token, o.page) }))
	}
}
