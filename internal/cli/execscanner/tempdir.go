package execscanner

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// tempDirectories creates each scan's TMPDIR inside a root directory that it keeps
// locked. An unlocked root belongs to a killed worker, and the next worker on the host removes it.
type tempDirectories struct {
	mu           sync.Mutex
	root         *os.File
	createdCount int
}

// getRootPrefix differs per host, since a shared file system may not share locks between hosts.
func getRootPrefix() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("weir-%08x-", crc32.ChecksumIEEE([]byte(host)))
}

// create returns a new, empty directory.
func (d *tempDirectories) create() (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for {
		for d.root == nil {
			if err := d.openRoot(); err != nil {
				return "", err
			}
		}
		d.createdCount++
		path := filepath.Join(d.root.Name(), strconv.Itoa(d.createdCount))
		if err := os.Mkdir(path, 0o700); !errors.Is(err, fs.ErrNotExist) {
			return path, err
		}
		// Another process removed the root directory.
		d.root.Close()
		d.root = nil
	}
}

// openRoot leaves root nil if another worker removes the directory before it is locked.
func (d *tempDirectories) openRoot() error {
	path, err := os.MkdirTemp("", getRootPrefix())
	if err != nil {
		return err
	}
	if d.root, err = os.Open(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// If flock is unsupported, removeAbandonedRoots cannot take the lock either.
	_ = syscall.Flock(int(d.root.Fd()), syscall.LOCK_EX)
	return nil
}

func (d *tempDirectories) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.root != nil {
		removeTempDir(d.root.Name())
		d.root.Close()
		d.root = nil
	}
}

func removeAbandonedRoots(parent string) {
	entries, _ := os.ReadDir(parent)
	prefix := getRootPrefix()
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		root, err := os.OpenFile(filepath.Join(parent, entry.Name()), os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
		if err != nil {
			continue
		}
		if isOwnedByCurrentUser(root) && syscall.Flock(int(root.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			removeTempDir(root.Name())
		}
		root.Close()
	}
}

func isOwnedByCurrentUser(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// removeTempDir also removes the read-only directories of an unpacked image. It follows no links.
func removeTempDir(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
