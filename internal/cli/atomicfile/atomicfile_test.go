package atomicfile_test

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/cli/atomicfile"
)

func newWriteFunc(text string, finalErr error) func(io.Writer) error {
	return func(w io.Writer) error {
		if _, err := io.WriteString(w, text); err != nil {
			return err
		}
		return finalErr
	}
}

func TestWrite_IsAtomic(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	require.NoError(t, os.WriteFile(file, []byte("the old text"), 0o600))
	require.NoError(t, os.Symlink(file, link))
	requireContent := func(expected string) {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		require.Equal(t, expected, string(text))
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Len(t, entries, 2)
	}

	require.ErrorIs(t, atomicfile.Write(file, newWriteFunc("half", io.ErrShortWrite)), io.ErrShortWrite)
	requireContent("the old text")
	require.NoError(t, atomicfile.Write(link, newWriteFunc("new", nil)))
	requireContent("new")
	info, err := os.Stat(file)
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())
}

func TestWrite_RejectsNonRegularFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	for path, expectedMessage := range map[string]string{dir: "not a regular file", pipe: "not a regular file", dir + "/no/file": "no/file: no such file"} {
		require.ErrorContains(t, atomicfile.Write(path, newWriteFunc("x", nil)), expectedMessage)
	}
}
