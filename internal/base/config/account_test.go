package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
)

func TestCredentials_ComeFromTheEnvironment(t *testing.T) {
	account := parseSource(t, "").Accounts[0]
	t.Setenv("DOCKERHUB_USERNAME", "")
	t.Setenv("DOCKERHUB_TOKEN", " ")
	_, _, err := account.Credentials()
	require.EqualError(t, err, "set DOCKERHUB_USERNAME and DOCKERHUB_TOKEN")

	t.Setenv("DOCKERHUB_USERNAME", "me\r")
	t.Setenv("DOCKERHUB_TOKEN", " hunter2\n")
	username, secret, err := account.Credentials()
	require.NoError(t, err)
	require.Equal(t, []string{"me", "hunter2"}, []string{username, secret})
}

func TestTokenFile_IsRelativeToTheConfigAndReadAtEachUse(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write("weir.yaml", "sources: {s: {ca_file: ca.pem, accounts: [{username: me, token_file: token}]}}")
	cfg, err := config.Load(filepath.Join(dir, "weir.yaml"))
	require.NoError(t, err)
	require.Equal(t, filepath.Join(dir, "ca.pem"), cfg.Sources["s"].CAFile)
	account := cfg.Sources["s"].Accounts[0]

	_, _, err = account.Credentials()
	require.ErrorIs(t, err, os.ErrNotExist)
	write("token", "\n")
	_, _, err = account.Credentials()
	require.ErrorContains(t, err, "is empty")
	write("token", "\ufeffhunter2\r\n")
	_, secret, err := account.Credentials()
	require.NoError(t, err)
	require.Equal(t, "hunter2", secret)
}

func TestSecretEnv_ListsSecretVariables(t *testing.T) {
	t.Parallel()
	require.Equal(t, []string{"DOCKERHUB_TOKEN", "TOKEN_2"}, parse(t, everyKey).SecretEnv())
}
