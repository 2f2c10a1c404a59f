package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// No message in this file quotes a value: any of them may be a pasted secret.

func (s *Source) readAccounts(v value) error {
	items, err := v.items(maxAccounts)
	if err != nil {
		return err
	}
	s.Accounts = nil
	for _, item := range items {
		account, err := readAccount(item)
		if err != nil {
			return err
		}
		if slices.Contains(s.Accounts, account) {
			return item.errorf("this account is listed twice")
		}
		s.Accounts = append(s.Accounts, account)
	}
	return nil
}

func readAccount(v value) (Account, error) {
	var a Account
	keys := fields{
		"username":     scalar(&a.Username, parseUsername),
		"username_env": scalar(&a.UsernameEnv, parseEnvName),
		"token_env":    scalar(&a.TokenEnv, parseEnvName),
		"token_file":   scalar(&a.TokenFile, parseFilePath),
	}
	entries, err := v.entries()
	if err != nil {
		return a, err
	}
	for _, e := range entries {
		// In {token:hunter2} and {username: me, hunter2} the secret is a key.
		if keys[e.name()] == nil && e.value.isEmpty() {
			return a, e.key.errorf("expected `key: value`, with a space after the colon; %s", secretAdvice)
		}
	}
	if err := keys.read(v); err != nil {
		return a, err
	}
	switch {
	case (a.Username == "") == (a.UsernameEnv == ""):
		return a, v.errorf("an account needs either username or username_env")
	case (a.TokenEnv == "") == (a.TokenFile == ""):
		return a, v.errorf("an account needs either token_env or token_file")
	}
	return a, nil
}

// parseUsername allows a bare $, which some registries put in their account names.
func parseUsername(text string) (string, error) {
	if strings.Contains(text, "${") {
		return "", errors.New("variables are not expanded; name one with username_env")
	}
	return text, nil
}

// envPattern matches upper case only, which distinguishes a variable name from nearly any token.
var envPattern = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

func parseEnvName(text string) (string, error) {
	if !envPattern.MatchString(text) {
		return "", fmt.Errorf("expected the name of an environment variable in upper case and without $, such as %s; secrets are never written in the config", DefaultTokenEnv)
	}
	return text, nil
}
