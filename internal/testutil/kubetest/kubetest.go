// Package kubetest runs a real kube-apiserver and etcd on loopback. There is no kubelet or
// controller, so a test sets each pod's status itself. scripts/with-integration-tools
// provides the programs.
package kubetest

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil/pgtest"
)

const startTimeout = 3 * time.Minute

// Cluster is an API server that runs until the test ends.
type Cluster struct {
	// Kubeconfig is the path of an administrator's kubeconfig file.
	Kubeconfig string

	t         testing.TB
	directory string
}

// Start returns a cluster that is ready. Its pods need no service account.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t, directory: t.TempDir()}
	etcdURL, peerURL, port, token := "http://127.0.0.1:"+c.getFreePort(), "http://127.0.0.1:"+c.getFreePort(), c.getFreePort(), rand.Text()
	c.startProgram("etcd", "--data-dir", filepath.Join(c.directory, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", etcdURL, "--advertise-client-urls", etcdURL,
		"--listen-peer-urls", peerURL, "--initial-advertise-peer-urls", peerURL, "--initial-cluster", "default="+peerURL)

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keyFile := c.writeFile("service-accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	c.startProgram("kube-apiserver", "--etcd-servers", etcdURL, "--cert-dir", c.directory,
		"--bind-address", "127.0.0.1", "--secure-port", port,
		"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none", // The reconciler rejects a loopback address.
		"--token-auth-file", c.writeFile("tokens.csv", token+",admin,admin,system:masters\n"), "--authorization-mode", "RBAC",
		"--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile, "--service-account-issuer", "https://127.0.0.1:"+port,
		"--service-cluster-ip-range", "10.0.0.0/24", "--disable-admission-plugins", "ServiceAccount")

	c.Kubeconfig = c.writeFile("kubeconfig", fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:%s", certificate-authority: apiserver.crt}}]
users: [{name: admin, user: {token: %s}}]
`, port, token))
	c.waitUntilReady()
	return c
}

// Kubectl runs kubectl with stdin, requires success and returns its standard output.
func (c *Cluster) Kubectl(stdin string, args ...string) string {
	c.t.Helper()
	stdout, err := c.runKubectl(stdin, args...)
	require.NoError(c.t, err)
	return stdout
}

func (c *Cluster) runKubectl(stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(c.t.Context(), "kubectl", args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr, cmd.Env = strings.NewReader(stdin), &stderr, []string{"HOME=" + c.directory, "KUBECONFIG=" + c.Kubeconfig}
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("kubectl %q: %w: %s", args, err, &stderr)
	}
	return string(stdout), nil
}

func (c *Cluster) waitUntilReady() {
	c.t.Helper()
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(500 * time.Millisecond) {
		_, err := c.runKubectl("", "get", "--raw", "/readyz")
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(c.directory, "kube-apiserver.log"))
			require.FailNow(c.t, "kube-apiserver is not ready", "%v\n%s", err, log)
		}
	}
}

// startProgram runs a program until the test's cleanup, with its output in NAME.log.
func (c *Cluster) startProgram(name string, args ...string) {
	c.t.Helper()
	log, err := os.Create(filepath.Join(c.directory, name+".log"))
	require.NoError(c.t, err)
	defer log.Close()
	cmd := exec.CommandContext(context.WithoutCancel(c.t.Context()), name, args...)
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, []string{}
	require.NoError(c.t, cmd.Start(), "scripts/with-integration-tools provides %s", name)
	c.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

func (c *Cluster) getFreePort() string {
	port, err := pgtest.FreePort(c.t.Context())
	require.NoError(c.t, err)
	return port
}

func (c *Cluster) writeFile(name, content string) (path string) {
	path = filepath.Join(c.directory, name)
	require.NoError(c.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
