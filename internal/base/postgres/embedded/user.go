package embedded

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

func isRoot() bool { return os.Geteuid() == 0 }

func getOwner(info fs.FileInfo) *syscall.Credential {
	stat := info.Sys().(*syscall.Stat_t)
	return &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
}

// selectNewClusterUser returns who PostgreSQL runs as, since it refuses to be root.
// Nil means the current user.
func selectNewClusterUser() (*syscall.Credential, error) {
	if !isRoot() {
		return nil, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		u, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.Atoi(u.Uid)
		gid, gidErr := strconv.Atoi(u.Gid)
		if uidErr == nil && gidErr == nil {
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
		}
	}
	return nil, errors.New(`PostgreSQL will not run as root, and there is no user "postgres" or "nobody"; run Weir as an ordinary user`)
}

// getClusterUser is selectNewClusterUser for existing data, which only its owner
// may serve.
func getClusterUser(path string) (*syscall.Credential, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	owner := getOwner(info)
	switch {
	case !isRoot():
		return nil, nil
	case owner.Uid == 0:
		return nil, fmt.Errorf("%s belongs to root, and PostgreSQL will not run as root; give it to another user with chown -R", path)
	}
	return owner, nil
}
