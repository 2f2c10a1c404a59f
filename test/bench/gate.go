package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/weirq/weir/client"
)

const (
	gateSampleCount = 20
	podCount        = 50_000
	podsPerOwner    = 10
)

// measureGate times `weir gate` through a server, from the start of the process to its exit.
func (b *bench) measureGate() {
	registry, stop := b.startSlowRegistry()
	defer stop()
	registry.pushImages([]string{"team/app:1"})
	d := b.newDB(benchConfig + fmt.Sprintf(`  own: {driver: registry, url: "http://%s", queries: ["team/*"], requests_per_minute: 100000000}`, registry.directHost))
	defer d.drop()
	must(d.client.Enqueue(d.ctx, generateDigests(0, b.bulk), client.EnqueueOptions{Source: "backlog"}))
	d.vacuumAndCheckpoint()
	n := d.serve()
	defer n.stop()
	claims := must(d.client.Claim(d.ctx, client.ClaimRequest{Sources: []string{"own"}, Owner: "bench", Limit: 1, Wait: time.Minute}))
	requireCount("claimed images", len(claims), 1)
	must(d.client.Complete(d.ctx, client.Ack{Lease: claims[0].Lease, Outcome: client.Done}))

	token := d.createToken("ci")
	for kind, reference := range map[string]string{"tag": registry.directHost + "/team/app:1", "digest": claims[0].Target} {
		times := make([]float64, gateSampleCount)
		for i := range times {
			cmd := b.newCommand("", "gate", "--server", n.url, reference)
			cmd.Env = append(cmd.Env, "WEIR_TOKEN="+token)
			startedAt := time.Now()
			check(cmd.Run())
			times[i] = millisecondsSince(startedAt)
		}
		printLimit(fmt.Sprintf("gate on a scanned %s, %d rows waiting, p50", kind, b.bulk), getQuantile(times, 0.5), 200, "ms")
	}
}

// measureWorkloadSync times the first sync of a cluster in which each owner has its own image, and a repeated one.
func (b *bench) measureWorkloadSync() {
	d := b.newDB(benchConfig + `  own: {driver: registry, url: "https://registry.example.com", queries: ["*/*"]}`) // No node runs, so the URL is not contacted.
	defer d.drop()
	must(d.client.Enqueue(d.ctx, generateDigests(0, b.bulk), client.EnqueueOptions{Source: "backlog"}))
	d.vacuumAndCheckpoint()
	path := filepath.Join(b.dir, "pods.json")
	writePods(path)
	for _, label := range []string{"first", "repeated"} {
		imageCount, u := d.runWeirJSON("images", "workloads", "sync", "--cluster", "prod", path)
		requireCount("synced images", int(imageCount.(float64)), podCount/podsPerOwner+1)
		printLimit(label+" sync of 50,000 pods", u.seconds, 5, "s")
		printLimit(label+" sync of 50,000 pods, peak memory", u.peakMB, 200, "MB")
	}
}

// writePods writes pods of about 6 KB, each with its owner's image and a common sidecar.
func writePods(path string) {
	file := must(os.Create(path))
	defer file.Close()
	w, images := bufio.NewWriter(file), generateDigests(0, podCount/podsPerOwner+1)
	environment := strings.Repeat(`
                        {
                            "name": "SETTING_NAME",
                            "value": "a value of typical length"
                        },`, 32) + `{"name": "LAST"}`
	separator := `{"apiVersion": "v1", "items": [`
	for i := range podCount {
		owner := i / podsPerOwner
		fmt.Fprintf(w, `%[1]s{"kind": "Pod", "metadata": {"name": "app%[2]d-5d9c-%[3]d", "namespace": "team%[4]d", "labels": {"pod-template-hash": "5d9c"},
"ownerReferences": [{"kind": "ReplicaSet", "name": "app%[2]d-5d9c", "controller": true}]},
"spec": {"containers": [{"name": "app", "image": %[5]q, "env": [%[7]s]}, {"name": "sidecar", "image": %[6]q}]},
"status": {"containerStatuses": [{"name": "app", "imageID": %[5]q}, {"name": "sidecar", "imageID": %[6]q}], "phase": "Running"}}`,
			separator, owner, i, owner%100, images[owner+1], images[0], environment)
		separator = ","
	}
	fmt.Fprint(w, `], "kind": "List"}`)
	check(w.Flush())
}
