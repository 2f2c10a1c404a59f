package pgbin

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// createFakeDirectory returns a directory whose postgres only prints a version. The tests
// are not parallel, because a concurrent fork would keep the script open for writing.
func createFakeDirectory(t *testing.T, version string) string {
	directory, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(directory, "postgres"), []byte("#!/bin/sh\necho 'postgres (PostgreSQL) "+version+"'\n"), 0o755))
	return directory
}

func TestSelectDirectory_MatchesMajorVersion(t *testing.T) {
	v14, v19, v16 := createFakeDirectory(t, "14.9"), createFakeDirectory(t, "19beta1"), createFakeDirectory(t, "16.2 (Homebrew)")
	directories := []string{t.TempDir(), v14, v19, v16}

	for search, expected := range map[Search]string{
		{}:                                   v19,
		{MajorVersion: 16}:                   v16,
		{MajorVersion: 16, AllowNewer: true}: v16,
		{MajorVersion: 17, AllowNewer: true}: v19,
	} {
		search.Program = "postgres"
		actual, err := selectDirectory(t.Context(), directories, search)
		require.NoError(t, err)
		require.Equal(t, expected, actual)
	}

	_, err := selectDirectory(t.Context(), directories, Search{Program: "postgres", MajorVersion: 17, Remedy: "install 17"})
	require.ErrorContains(t, err, "install 17")
	_, err = selectDirectory(t.Context(), []string{v14}, Search{Program: "postgres"})
	require.ErrorIs(t, err, ErrNotFound)
	require.ErrorContains(t, err, v14+": PostgreSQL 14")
}

func TestListDirectories_PrefersOptionThenVariableThenPath(t *testing.T) {
	installed, links := createFakeDirectory(t, "17.0"), t.TempDir()
	require.NoError(t, os.Symlink(filepath.Join(installed, "postgres"), filepath.Join(links, "postgres")))
	t.Setenv("PATH", links)
	t.Setenv(EnvDirectory, "")
	require.Equal(t, installed, listDirectories(Search{Program: "postgres"})[0])

	t.Setenv(EnvDirectory, "/from/env")
	require.Equal(t, []string{"/from/env"}, listDirectories(Search{}))
	require.Equal(t, []string{"/from/options"}, listDirectories(Search{Directory: "/from/options"}))
}
