package embedded

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

const (
	socketPrefix = ".s.PGSQL."
	// maxSocketDir reserves space for the socket's name in macOS's 103 bytes.
	maxSocketDir = 103 - len("/"+socketPrefix+"65535")
)

// ErrNotRunning means that no server is running in the data directory.
var ErrNotRunning = errors.New("Weir's private database is not running") //nolint:staticcheck // a proper noun

func getClusterPath(dir string) string { return filepath.Join(dir, clusterName) }

// Attach returns the URL of the server that another process runs in dir.
func Attach(dir string) (string, error) {
	cluster, err := filepath.Abs(getClusterPath(dir))
	if err != nil {
		return "", fmt.Errorf("locate the data directory: %w", err)
	}
	if _, err := os.ReadDir(cluster); errors.Is(err, fs.ErrPermission) {
		return "", fmt.Errorf("the data directory %s is another user's; run this command as that user: %w", dir, err)
	}
	notRunning := fmt.Errorf("%w in %s; start it with `weir serve`, or name another with --data-dir or --database-url", ErrNotRunning, dir)
	file := readPIDFile(cluster)
	if !file.ready {
		return "", notRunning
	}
	host, err := prepareSocketDirectory(cluster)
	if err != nil {
		return "", err
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: filepath.Join(host, socketPrefix+file.port)})
	if err != nil {
		return "", notRunning
	}
	conn.Close()

	// Naming the port and mode keeps PGPORT and PGSSLMODE from applying. libpq does
	// not read "+" as a space.
	host = strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(host))
	return fmt.Sprintf("postgres://%s@/postgres?host=%s&port=%s&sslmode=disable", superuser, host, file.port), nil
}

// prepareSocketDirectory returns a name for the cluster's directory that a client can connect
// through. If the real one is too long, or would be read as a list of hosts, that
// is a link in a private directory under /tmp.
func prepareSocketDirectory(cluster string) (string, error) {
	if len(cluster) <= maxSocketDir && !strings.Contains(cluster, ",") {
		return cluster, nil
	}
	link := getSocketSymlink(cluster)
	directory := filepath.Dir(link)
	if err := os.Mkdir(directory, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("make a short path to the database socket: %w", err)
	}
	if !isPrivateDir(directory) {
		return "", fmt.Errorf("%s is not a directory private to this user; remove it, or use a data directory with a shorter path", directory)
	}
	if err := os.Symlink(cluster, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("make a short path to the database socket: %w", err)
	}
	return link, nil
}

func getSocketSymlink(cluster string) string {
	sum := sha256.Sum256([]byte(cluster))
	return fmt.Sprintf("/tmp/weir-sockets-%d/%x", os.Geteuid(), sum[:12])
}

func removeSocketSymlink(cluster string) {
	if link := getSocketSymlink(cluster); isPrivateDir(filepath.Dir(link)) {
		_ = os.Remove(link)
	}
}

func isPrivateDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && info.Mode().Perm() == 0o700 && int(getOwner(info).Uid) == os.Geteuid()
}
