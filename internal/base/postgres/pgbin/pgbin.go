// Package pgbin locates the PostgreSQL programs that are installed on the machine.
package pgbin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// EnvDirectory is the variable that names the only directory to search.
const EnvDirectory = "WEIR_PG_BIN"

// MinMajorVersion is the oldest PostgreSQL that Weir supports.
const MinMajorVersion = 15

// ErrNotFound means that no directory has the program in an accepted version.
var ErrNotFound = errors.New("no usable PostgreSQL programs")

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// Search describes a program to locate.
type Search struct {
	// Program is a name such as postgres or pg_dump.
	Program string
	// Directory is the only one to search. The default is $WEIR_PG_BIN or else all known ones.
	Directory string
	// User must be able to execute the program. Nil is the current user.
	User *syscall.Credential
	// MajorVersion is preferred. With AllowNewer, a newer version is the fallback.
	// Zero accepts every supported version.
	MajorVersion int
	AllowNewer   bool
	// Remedy is included in the error if there is no match.
	Remedy string
}

// FindDirectory returns the first directory that matches search.
func FindDirectory(ctx context.Context, search Search) (string, error) {
	return selectDirectory(ctx, listDirectories(search), search)
}

// listDirectories returns the candidates in order of preference: PATH, then packagers' directories.
func listDirectories(search Search) []string {
	if directory := cmp.Or(search.Directory, os.Getenv(EnvDirectory)); directory != "" {
		return []string{directory}
	}
	candidates := filepath.SplitList(os.Getenv("PATH"))
	if conda := os.Getenv("CONDA_PREFIX"); conda != "" {
		candidates = append(candidates, filepath.Join(conda, "bin"))
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/*/bin",         // Debian, Ubuntu
		"/usr/pgsql-*/bin",                  // RHEL, Fedora
		"/usr/libexec/postgresql*",          // Alpine
		"/opt/homebrew/opt/postgresql*/bin", // Homebrew
		"/usr/local/opt/postgresql*/bin",
		"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
		"/Applications/Postgres.app/Contents/Versions/*/bin",
		"/usr/local/pgsql/bin", // built from source
	} {
		matches, _ := filepath.Glob(pattern)
		slices.Reverse(matches) // newest first
		candidates = append(candidates, matches...)
	}

	var directories []string
	for _, candidate := range candidates {
		// A link to another name is a wrapper, such as Debian's pg_wrapper.
		path, err := filepath.EvalSymlinks(filepath.Join(candidate, search.Program))
		if directory := filepath.Dir(path); err == nil && filepath.Base(path) == search.Program &&
			filepath.IsAbs(directory) && !slices.Contains(directories, directory) {
			directories = append(directories, directory)
		}
	}
	return directories
}

func selectDirectory(ctx context.Context, directories []string, search Search) (string, error) {
	var (
		fallback string
		rejected strings.Builder
	)
	for _, directory := range directories {
		directory, err := filepath.Abs(directory)
		if err != nil {
			return "", err
		}
		major, err := readMajorVersion(ctx, filepath.Join(directory, search.Program), search.User)
		switch {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case err != nil:
			fmt.Fprintf(&rejected, "\n  %s: %v", directory, err)
		case major == search.MajorVersion, search.MajorVersion == 0 && major >= MinMajorVersion:
			return directory, nil
		case search.AllowNewer && major > search.MajorVersion:
			fallback = cmp.Or(fallback, directory)
		default:
			fmt.Fprintf(&rejected, "\n  %s: PostgreSQL %d", directory, major)
		}
	}
	switch {
	case fallback != "":
		return fallback, nil
	case rejected.Len() == 0:
		return "", fmt.Errorf("%w: %s", ErrNotFound, search.Remedy)
	}
	return "", fmt.Errorf("%w: %s\nSearched:%s", ErrNotFound, search.Remedy, &rejected)
}

func readMajorVersion(ctx context.Context, path string, user *syscall.Credential) (int, error) {
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
	cmd.Env = GetEnvironment()
	output, err := cmd.Output()
	if user != nil && errors.Is(err, os.ErrPermission) {
		return 0, fmt.Errorf("not executable by user %d, who runs PostgreSQL instead of root: %w", user.Uid, err)
	}
	if err != nil {
		return 0, err
	}
	match := versionPattern.FindSubmatch(output)
	if match == nil {
		return 0, errors.New("--version printed no version")
	}
	return strconv.Atoi(string(match[1]))
}

// GetEnvironment returns an environment for the programs without Weir's secrets or
// PG variables. PostgreSQL on macOS does not start without a locale.
func GetEnvironment() []string {
	return []string{"LC_ALL=C", "TZ=UTC", "PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
}
