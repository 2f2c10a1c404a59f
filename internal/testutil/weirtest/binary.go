package weirtest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// binaryEnv carries the binary's path from Main to the tests. If it is already set, Main skips the build.
const binaryEnv = "WEIR_TEST_BINARY"

// Main builds the binary, runs the tests and removes it. Call it from TestMain.
func Main(m *testing.M) {
	if os.Getenv(binaryEnv) == "" {
		dir, err := os.MkdirTemp("", "weirtest")
		if err == nil {
			defer os.RemoveAll(dir)
			err = build(filepath.Join(dir, "weir"))
		}
		if err != nil {
			panic(err)
		}
	}
	m.Run()
}

func build(path string) error {
	cmd := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "github.com/weirq/weir/cmd/weir")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build weir: %w\n%s", err, out)
	}
	return os.Setenv(binaryEnv, path)
}

// Binary returns the path of the binary under test.
func Binary(t testing.TB) string {
	t.Helper()
	path := os.Getenv(binaryEnv)
	if path == "" {
		t.Fatal("call weirtest.Main from TestMain")
	}
	return path
}
