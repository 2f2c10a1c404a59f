package embedded

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// ErrInUse means that another Weir process owns the data directory.
var ErrInUse = errors.New("another Weir process, such as `weir serve`, is using the data directory")

// DefaultDir returns the data directory to use when none is named:
// $XDG_DATA_HOME/weir if that is set, else /var/lib/weir for root and
// ~/.local/share/weir for anyone else.
func DefaultDir() (string, error) {
	if data := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "weir"), nil
	}
	if isRoot() {
		return "/var/lib/weir", nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("choose a data directory (name one with --data-dir): %w", err)
	}
	return filepath.Join(home, ".local", "share", "weir"), nil
}

// getDirectoryMode denies other users access to a new data directory, except where PostgreSQL
// runs as another user and must traverse it.
func getDirectoryMode() fs.FileMode {
	if isRoot() && inheritedDirPath == "" {
		return 0o711
	}
	return 0o700
}

// lockDataDirectory makes this process the directory's only owner, until it calls release
// or ends in any way.
func lockDataDirectory(dir string) (release func(), err error) {
	f, err := os.OpenFile(filepath.Join(dir, "serve.lock"), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, fmt.Errorf("lock the data directory: %w", err)
	}
	locked, err := tryLock(f)
	if err != nil {
		f.Close()
		return nil, err
	}
	if !locked {
		defer f.Close()
		owner, _ := io.ReadAll(io.LimitReader(f, 20))
		return nil, fmt.Errorf("%w %s (process %s); stop it, or choose another with --data-dir", ErrInUse, dir, owner)
	}
	// The process id only improves the message above, so a full disk may lose it.
	_ = f.Truncate(0)
	_, _ = f.WriteString(strconv.Itoa(os.Getpid()))
	return func() {
		// Closing alone would leave the lock with any child that is being forked.
		_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
		f.Close()
	}, nil
}

func tryLock(f *os.File) (bool, error) {
	switch err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("lock %s: %w", f.Name(), err)
	}
	return true, nil
}
