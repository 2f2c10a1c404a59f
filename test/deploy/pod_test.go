//go:build integration

package deploy

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil/kubetest"
)

// These types hold the fields of Kubernetes objects that the tests read.
type (
	podTemplate struct {
		Metadata struct{ Labels map[string]string }
		Spec     struct {
			ServiceAccountName         string
			InitContainers, Containers []container
			Volumes                    []volume
		}
	}
	container struct {
		Name          string
		Command, Args []string
		Env           []struct {
			Name, Value string
			ValueFrom   *struct{ SecretKeyRef struct{ Name, Key string } }
		}
		VolumeMounts    []struct{ Name, MountPath string }
		SecurityContext struct{ ReadOnlyRootFilesystem bool }

		StartupProbe, LivenessProbe, ReadinessProbe probe
	}
	probe struct{ HTTPGet struct{ Scheme, Path string } }

	volume struct {
		Name      string
		ConfigMap *struct{ Name string }
		Secret    *struct {
			SecretName string
			Items      []struct{ Key, Path string }
		}
	}
)

// namespace runs its pods' containers as processes, in place of a kubelet.
type namespace struct {
	t       *testing.T
	cluster *kubetest.Cluster
	name    string
	// replacements are pairs of a path or address in a pod and its equivalent on this machine.
	replacements []string
}

func (n *namespace) runKubectl(args ...string) string {
	n.t.Helper()
	return n.cluster.Kubectl("", append([]string{"--namespace", n.name}, args...)...)
}

// getField decodes the field of an object at the JSONPath path.
func (n *namespace) getField[T any](object, path string) (value T) {
	n.t.Helper()
	require.NoError(n.t, json.Unmarshal([]byte(n.runKubectl("get", object, "-o", "jsonpath={"+path+"}")), &value))
	return value
}

func (n *namespace) createSecret(name string, data map[string]string) {
	n.t.Helper()
	args := []string{"create", "secret", "generic", name}
	for key, value := range data {
		args = append(args, "--from-literal="+key+"="+value)
	}
	n.runKubectl(args...)
}

func (n *namespace) getSecret(name string) map[string][]byte {
	n.t.Helper()
	return n.getField[map[string][]byte]("secret/"+name, ".data")
}

// startPod runs the init containers, then starts the only container.
func (n *namespace) startPod(template podTemplate) *process {
	n.t.Helper()
	volumeDirectories := map[string]string{}
	for _, v := range template.Spec.Volumes {
		volumeDirectories[v.Name] = n.createVolume(v)
	}
	for _, c := range template.Spec.InitContainers {
		n.startContainer(c, volumeDirectories).requireSuccess()
	}
	require.Len(n.t, template.Spec.Containers, 1)
	return n.startContainer(template.Spec.Containers[0], volumeDirectories)
}

func (n *namespace) createVolume(v volume) (directory string) {
	files := map[string][]byte{}
	switch {
	case v.ConfigMap != nil:
		for name, content := range n.getField[map[string]string]("configmap/"+v.ConfigMap.Name, ".data") {
			files[name] = []byte(content)
		}
	case v.Secret != nil && v.Secret.Items == nil:
		files = n.getSecret(v.Secret.SecretName)
	case v.Secret != nil:
		data := n.getSecret(v.Secret.SecretName)
		for _, item := range v.Secret.Items {
			require.Contains(n.t, data, item.Key)
			files[item.Path] = data[item.Key]
		}
	}
	return writeFiles(n.t, files)
}

func writeFiles(t *testing.T, files map[string][]byte) (directory string) {
	directory = t.TempDir()
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(directory, name), content, 0o644))
	}
	return directory
}

// process is a container's command. It is killed when the test ends.
type process struct {
	t          *testing.T
	cmd        *exec.Cmd
	outputPath string
}

func (n *namespace) startContainer(c container, volumeDirectories map[string]string) *process {
	t := n.t
	require.True(t, c.SecurityContext.ReadOnlyRootFilesystem, c.Name)
	replacements := slices.Clone(n.replacements)
	for _, mount := range c.VolumeMounts {
		replacements = append(replacements, mount.MountPath, volumeDirectories[mount.Name])
	}
	replacer := strings.NewReplacer(replacements...)

	// rootDirectory is the default of every location that a program writes to, and must stay empty.
	rootDirectory := t.TempDir()
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + rootDirectory, "TMPDIR=" + filepath.Join(rootDirectory, "missing")}
	for _, variable := range c.Env {
		var secret string
		if from := variable.ValueFrom; from != nil {
			secret = string(n.getSecret(from.SecretKeyRef.Name)[from.SecretKeyRef.Key])
		}
		env = append(env, variable.Name+"="+cmp.Or(secret, replacer.Replace(variable.Value)))
	}
	args := slices.Concat(c.Command, c.Args)
	for index, arg := range args {
		args[index] = replacer.Replace(arg)
	}

	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer output.Close()
	p := &process{t: t, cmd: exec.CommandContext(context.WithoutCancel(t.Context()), args[0], args[1:]...), outputPath: output.Name()}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = rootDirectory, env, output, output
	require.NoError(t, p.cmd.Start())
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill() // fails if the process has exited
		_ = p.cmd.Wait()
		if t.Failed() {
			t.Logf("container %s wrote:\n%s", c.Name, p.readOutput())
		}
		entries, err := os.ReadDir(rootDirectory)
		require.NoError(t, err)
		require.Empty(t, entries, "container %s wrote outside its volumes", c.Name)
	})
	return p
}

func (p *process) readOutput() string {
	output, err := os.ReadFile(p.outputPath)
	require.NoError(p.t, err)
	return string(output)
}

func (p *process) requireSuccess() {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Wait())
}

// terminate sends SIGTERM and requires exit status 0.
func (p *process) terminate() {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	p.requireSuccess()
}
