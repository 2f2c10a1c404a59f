package realregistry

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

// Process is docker-registry on a loopback port, without authentication.
type Process struct {
	// Host is the host and port, as they appear in references.
	Host string

	configFile string
	cmd        *exec.Cmd
}

// StartProcess returns a running registry that keeps its config and images in directory.
func StartProcess(ctx context.Context, directory string) (*Process, error) {
	port, err := pgtest.FreePort(ctx)
	if err != nil {
		return nil, err
	}
	p := &Process{Host: "127.0.0.1:" + port, configFile: filepath.Join(directory, "registry.yaml")}
	err = os.WriteFile(p.configFile, fmt.Appendf(nil, `version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %q}, delete: {enabled: true}}
http: {addr: %q}
`, filepath.Join(directory, "data"), p.Host), 0o600)
	if err != nil {
		return nil, err
	}
	return p, p.start(ctx)
}

// start runs the program and waits until it listens.
func (p *Process) start(ctx context.Context) error {
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "docker-registry", "serve", p.configFile)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w; scripts/with-integration-tools provides it", err)
	}
	p.cmd = cmd
	ctx, cancel := context.WithTimeout(ctx, testutil.Timeout)
	defer cancel()
	for ctx.Err() == nil {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.Host); err == nil {
			return conn.Close()
		}
		time.Sleep(10 * time.Millisecond)
	}
	p.Stop()
	return fmt.Errorf("wait for docker-registry to listen on %s: %w", p.Host, ctx.Err())
}

// Stop kills the registry. Its images remain in its directory.
func (p *Process) Stop() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
		p.cmd = nil
	}
}
