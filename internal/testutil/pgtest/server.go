package pgtest

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/weirq/weir/internal/base/postgres/embedded"
)

// ServerEnv names the variable that holds a superuser's URL for the test server.
const ServerEnv = "WEIR_TEST_DATABASE_URL"

// cleanupScript waits for its standard input to close, which happens however this
// process ends, and then removes the server in $1.
const cleanupScript = `
read -r _
pidfile="$1/postgres/postmaster.pid"
kill -QUIT "$(head -n 1 "$pidfile")" && for _ in $(seq 300); do [ -e "$pidfile" ] && sleep 0.1; done
rm -rf "$1"
`

var getTemporaryServer = sync.OnceValues(startTemporaryServer)

// Server returns the URL in ServerEnv. Without one, it starts a temporary server
// that ends with this process. That server trusts every connection from loopback,
// so that tests can put a proxy or a pooler in front of it.
func Server() (string, error) {
	if url := os.Getenv(ServerEnv); url != "" {
		return url, nil
	}
	url, err := getTemporaryServer()
	if err != nil {
		return "", fmt.Errorf("start PostgreSQL for the tests (`make test` installs it; %s names another server): %w", ServerEnv, err)
	}
	return url, nil
}

func startTemporaryServer() (string, error) {
	ctx := context.Background()
	// Under /tmp, so that the user PostgreSQL runs as can read hba.conf.
	dir, err := os.MkdirTemp("/tmp", "weir-pgtest-")
	if err != nil {
		return "", err
	}
	if err := startReaper(ctx, dir); err != nil {
		return "", err
	}
	settings, err := buildLoopbackSettings(ctx, dir)
	if err != nil {
		return "", err
	}
	maps.Copy(settings, map[string]string{
		"max_connections":  "1000",
		"fsync":            "off",
		"full_page_writes": "off",
		"max_wal_size":     "512MB",
		// As on a stock server: tests that count pages do not expect a vacuum.
		"autovacuum_naptime": "1min",
	})
	_, err = embedded.Start(ctx, dir, embedded.Options{Settings: settings})
	return "postgres://postgres@127.0.0.1:" + settings["port"] + "/postgres", err
}

// buildLoopbackSettings returns the settings that make the server in dir trust loopback on a free port.
func buildLoopbackSettings(ctx context.Context, dir string) (map[string]string, error) {
	rules := filepath.Join(dir, "hba.conf")
	if err := os.WriteFile(rules, []byte("host all all 127.0.0.1/32 trust\nhost replication all 127.0.0.1/32 trust\n"), 0o600); err != nil {
		return nil, err
	}
	for path, mode := range map[string]os.FileMode{dir: 0o711, rules: 0o644} {
		if err := os.Chmod(path, mode); err != nil {
			return nil, err
		}
	}
	port, err := FreePort(ctx)
	return map[string]string{"listen_addresses": "127.0.0.1", "port": port, "hba_file": rules}, err
}

func startReaper(ctx context.Context, dir string) error {
	cmd := exec.CommandContext(ctx, "sh", "-c", cleanupScript, "sh", dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	// Waiting also keeps the garbage collector from closing the pipe.
	go func() { _ = cmd.Wait() }()
	return nil
}
