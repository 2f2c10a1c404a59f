//go:build integration

package deploy

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/kubetest"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/realregistry"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

const (
	chartPath     = "../../deploy/helm/weir"
	exampleValues = "--values=../../deploy/helm/example-values.yaml"
)

func TestMain(m *testing.M) { weirtest.Main(m) }

// runProgram returns a program's stdout and stderr. Its environment has only HOME and KUBECONFIG.
func runProgram(t *testing.T, kubeconfig, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + kubeconfig}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func runHelm(t *testing.T, kubeconfig string, args ...string) string {
	t.Helper()
	output, err := runProgram(t, kubeconfig, "helm", args...)
	require.NoError(t, err, output)
	return output
}

func TestIntegrationHelmChart_RejectsInvalidValues(t *testing.T) {
	t.Parallel()
	for values, expected := range map[string]string{
		"config=x":                             "image is required",
		"image=x":                              "config is required",
		"image=x,config=x,server.replica=2":    "replica",
		"image=x,config=x,workers.a.image=foo": "command",
	} {
		output, err := runProgram(t, "", "helm", "template", "weir", chartPath, "--set", values)
		require.Error(t, err, values)
		require.Contains(t, output, expected)
	}
}

func TestIntegrationHelmChart_ExternalServerOmitsServerAndPlainHTTP(t *testing.T) {
	t.Parallel()
	manifest := runHelm(t, "", "template", "weir", chartPath, exampleValues, "--set", "externalServerURL=https://weir.example.com")
	require.Equal(t, 2, strings.Count(manifest, "--server=https://weir.example.com"))
	require.NotContains(t, manifest, "WEIR_DATABASE_URL")
	require.NotContains(t, manifest, "--allow-http")
}

func TestIntegrationHelmChart_InstallsAndScansRunningImage(t *testing.T) {
	t.Parallel()
	cluster, registry := kubetest.Start(t), realregistry.Start(t)
	image := registry.Image("linux/amd64", "openssl")
	registry.Push("team/app:1", image)
	registryHost := startAuthenticatingProxy(t, registry.Host)
	target := strings.Replace(registry.Target("team/app", image), registry.Host, registryHost, 1)
	cluster.Kubectl("", "run", "app", "--image", target)
	configPath := filepath.Join(writeFiles(t, map[string][]byte{"weir.yaml": fmt.Appendf(nil,
		"scanners: [syft]\r\nsources:\r\n  internal: {driver: registry, url: \"http://%s\", queries: [team/app]}\r\n", registryHost)}), "weir.yaml")

	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			n := &namespace{t: t, cluster: cluster, name: scheme}
			values := []string{exampleValues, "--set-file=config=" + configPath}
			if scheme == "https" {
				values = append(values, "--set=tlsSecret=weir-tls")
			}
			n.installChart(values)

			databaseURL := pgtest.EmptyURL(t)
			tlsFiles, httpClient := createCertificate(t)
			n.createSecret("weir-tls", tlsFiles)
			n.createSecret("weir-database", map[string]string{"url": databaseURL})
			n.createSecret("weir-registry", map[string]string{".dockerconfigjson": fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, registryHost, encodeCredentials())})
			server := n.startServer(httpClient)

			w := weirtest.New(t).WithDatabase(databaseURL)
			n.createSecret("weir-scanner", map[string]string{"token": w.RequireSuccess("token", "create", "--role", "scanner").Stdout})
			n.createSecret("weir-workloads", map[string]string{"token": w.RequireSuccess("token", "create", "--role", "ci").Stdout})
			n.runWorkloadsJob()
			require.Contains(t, w.RequireSuccess("workloads", "list", "--cluster", "prod").Stdout, target)

			worker := n.startPod(n.getField[podTemplate]("deployment/weir-syft", ".spec.template"))
			testutil.WaitUntil(t, "the worker's scan", func() bool { return strings.Contains(worker.readOutput(), "done") })
			testutil.WaitUntil(t, "coverage of the cluster", func() bool { return w.Run("coverage", "--deployed").Code == 0 })
			require.Equal(t, target, weirtest.RunJSON[weirtype.CoverageLine](w, "coverage", "--deployed")[0].Target)
			require.Contains(t, w.RequireSuccess("report", target).Stdout, "openssl")
			worker.terminate()
			server.terminate()
			require.NotContains(t, worker.readOutput(), "openssl", "the report is in the pod's log")
		})
	}
}

// installChart creates the namespace with the restricted Pod Security Standard, and installs the release "weir".
func (n *namespace) installChart(values []string) {
	t, kubeconfig := n.t, n.cluster.Kubeconfig
	n.runKubectl("create", "namespace", n.name)
	n.runKubectl("label", "namespace", n.name, "pod-security.kubernetes.io/warn=restricted")
	output, err := runProgram(t, kubeconfig, "kubectl", "--namespace", n.name, "create", "deployment", "root", "--image=x", "--dry-run=server", "--warnings-as-errors")
	require.Error(t, err)
	require.Contains(t, output, "would violate PodSecurity")

	runHelm(t, kubeconfig, append([]string{"lint", "--strict", chartPath}, values...)...)
	// Helm has no --warnings-as-errors, so kubectl validates the manifest first.
	manifest := runHelm(t, kubeconfig, append([]string{"template", "weir", chartPath, "--namespace", n.name}, values...)...)
	n.cluster.Kubectl(manifest, "create", "--namespace", n.name, "--dry-run=server", "--warnings-as-errors", "-f", "-")
	runHelm(t, kubeconfig, append([]string{"install", "weir", chartPath, "--namespace", n.name}, values...)...)
}

// startServer starts the server's pod on loopback and waits for its probes.
func (n *namespace) startServer(httpClient *http.Client) *process {
	t := n.t
	port, err := pgtest.FreePort(t.Context())
	require.NoError(t, err)
	syftPath, err := exec.LookPath("syft")
	require.NoError(t, err)
	address := "127.0.0.1:" + port
	serviceAddress := fmt.Sprintf("weir.%s.svc:%d", n.name, n.getField[int]("service/weir", ".spec.ports[0].port"))
	n.replacements = []string{"/usr/local/bin/weir", weirtest.Binary(t), "/syft", syftPath, serviceAddress, address, "--listen=:8080", "--listen=" + address}

	template := n.getField[podTemplate]("deployment/weir", ".spec.template")
	require.Equal(t, template.Metadata.Labels, n.getField[map[string]string]("service/weir", ".spec.selector"))
	server, c := n.startPod(template), template.Spec.Containers[0]
	for _, p := range []probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, strings.ToLower(p.HTTPGet.Scheme)+"://"+address+p.HTTPGet.Path, nil)
		require.NoError(t, err)
		testutil.WaitUntil(t, "the probe "+request.URL.String(), func() bool {
			response, err := httpClient.Do(request)
			if err != nil {
				return false
			}
			defer response.Body.Close()
			return response.StatusCode == http.StatusOK
		})
	}
	return server
}

// runWorkloadsJob runs the CronJob's pod with its service account's token, and checks that account's permissions.
func (n *namespace) runWorkloadsJob() {
	t := n.t
	template := n.getField[podTemplate]("cronjob/weir-workloads", ".spec.jobTemplate.spec.template")
	account := template.Spec.ServiceAccountName
	for _, action := range []string{"list secrets", "delete pods", "get pods --subresource=log"} {
		output, _ := runProgram(t, n.cluster.Kubeconfig, "kubectl", strings.Fields("auth can-i -A --as system:serviceaccount:"+n.name+":"+account+" "+action)...)
		require.Equal(t, "no\n", output, action)
	}

	certificate, err := os.ReadFile(filepath.Join(filepath.Dir(n.cluster.Kubeconfig), "apiserver.crt"))
	require.NoError(t, err)
	token := strings.TrimSpace(n.runKubectl("create", "token", account))
	n.replacements = append(n.replacements,
		"/var/run/secrets/kubernetes.io/serviceaccount", writeFiles(t, map[string][]byte{"token": []byte(token), "ca.crt": certificate}),
		"https://kubernetes.default.svc", n.runKubectl("config", "view", "-o", "jsonpath={.clusters[0].cluster.server}"))
	n.startPod(template).requireSuccess()
}

func encodeCredentials() string { return base64.StdEncoding.EncodeToString([]byte("robot:hunter2")) }

// startAuthenticatingProxy returns the host of a reverse proxy to registryHost that requires encodeCredentials.
func startAuthenticatingProxy(t *testing.T, registryHost string) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: registryHost})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Basic "+encodeCredentials() {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// createCertificate returns the data of a TLS Secret for 127.0.0.1, and a client that trusts it.
func createCertificate(t *testing.T) (map[string]string, *http.Client) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return map[string]string{"ca.crt": certificate, "tls.crt": certificate, "tls.key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))}, server.Client()
}
