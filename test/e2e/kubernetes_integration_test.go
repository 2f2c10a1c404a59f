//go:build integration

package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil/kubetest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/registrytest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

const kubernetesPods = `
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-5d9c-a
  namespace: shop
  labels: {pod-template-hash: 5d9c}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d9c, uid: "1", controller: true}]
spec:
  initContainers: [{name: init, image: "%[1]s/team/init:1"}]
  containers: [{name: app, image: "%[1]s/team/app:1", env: [{name: PASSWORD, value: "hunter2\n- kind: List\n"}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: pending, namespace: shop}
spec:
  containers: [{name: app, image: "other.example/app:1"}]
`

func TestIntegrationWorkloads_SyncReadsRealKubectlOutput(t *testing.T) {
	t.Parallel()
	cluster, registry := kubetest.Start(t), registrytest.Start(t)
	imageIDs := map[string]string{}
	for _, name := range []string{"init", "app", "debug"} {
		imageIDs[name] = registry.Host + "/team/" + name + "@" + registry.PushImage("team/"+name, "1", name, "linux/amd64").Digest.String()
	}
	formatStatus := func(name string) string {
		return fmt.Sprintf(`[{"name":%q,"image":"x","imageID":%q,"ready":false,"restartCount":0}]`, name, imageIDs[name])
	}
	cluster.Kubectl(fmt.Sprintf(kubernetesPods, registry.Host), "apply", "--validate=false", "-f", "-")
	cluster.Kubectl("", "patch", "pod", "-n", "shop", "web-5d9c-a", "--subresource", "ephemeralcontainers",
		"-p", `{"spec":{"ephemeralContainers":[{"name":"debug","image":"`+registry.Host+`/team/debug:1"}]}}`)
	cluster.Kubectl("", "patch", "pod", "-n", "shop", "web-5d9c-a", "--subresource", "status", "-p", fmt.Sprintf(
		`{"status":{"phase":"Running","containerStatuses":%s,"initContainerStatuses":%s,"ephemeralContainerStatuses":%s}}`,
		formatStatus("app"), formatStatus("init"), formatStatus("debug")))

	w := weirtest.New(t).WithDatabase(pgtest.URL(t))
	w.Apply("sources:\n" + registry.Source("reg", `queries: ["team/*"]`))
	web := "prod/shop/Deployment/web"
	expected := map[string]string{imageIDs["app"]: web, imageIDs["init"]: web, imageIDs["debug"]: web, "other.example/app:1": "prod/shop/Pod/pending"}
	sync := []string{"workloads", "sync", "--cluster", "prod", "-"}
	for _, args := range []string{"get pods -A -o json", "get pods -A -o yaml --show-managed-fields", "get --raw /api/v1/pods"} {
		pods := cluster.Kubectl("", strings.Fields(args)...)
		require.Equal(t, "Cluster prod: 4 images in 2 workloads.\n", w.WithStdin(pods).RequireSuccess(sync...).Stdout, args)
		require.Contains(t, w.WithStdin(pods[:len(pods)*2/3]).RequireExitCode(1, sync...).Stderr, "truncated", args)
	}
	for _, args := range []string{"get pods -n default -o json", "get pods -n default -o yaml", "get --raw /api/v1/pods?limit=1", "get pods -A"} {
		require.Contains(t, w.WithStdin(cluster.Kubectl("", strings.Fields(args)...)).RequireExitCode(1, sync...).Stderr, "nothing was replaced", args)
	}

	actual := map[string]string{}
	for _, line := range weirtest.Decode[weirtype.CoverageLine](t, w.RequireExitCode(1, "coverage", "--deployed", "--json").Stdout) {
		actual[line.Target] = line.Workloads[0].String()
	}
	require.Equal(t, expected, actual)
}
