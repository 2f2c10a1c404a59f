// Package atomicfile replaces a file so that a reader, or a crash, finds either the
// old content or all of the new.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Write replaces the file at path with what writeContent writes, unless that fails. An
// existing file keeps its permissions, and a symbolic link is followed. A device, pipe or
// directory is rejected.
func Write(path string, writeContent func(io.Writer) error) error {
	return replaceFile(path, writeContent, renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
}

// WritePrivate is like [Write], but only the owner can read the new file.
func WritePrivate(path string, writeContent func(io.Writer) error) error {
	return replaceFile(path, writeContent, renameio.WithStaticPermissions(0o600))
}

func replaceFile(path string, writeContent func(io.Writer) error, options ...renameio.Option) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("write %s: it is not a regular file", path)
	}
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	file, err := renameio.NewPendingFile(target, append(options, renameio.WithTempDir(filepath.Dir(target)))...)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("write %s: %w", path, pathErr.Err) // pathErr names the temporary file
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := writeContent(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
