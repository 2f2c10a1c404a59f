package config

import (
	"fmt"
	"os"
	"strings"
)

// Account names the location of a credential. One of Username and UsernameEnv is
// set, and one of TokenEnv and TokenFile.
type Account struct {
	Username    string `json:"username,omitempty"`
	UsernameEnv string `json:"username_env,omitempty"`
	TokenEnv    string `json:"token_env,omitempty"`
	TokenFile   string `json:"token_file,omitempty"`
}

// Credentials reads the username and the secret on each call, so a rotated
// token file needs no restart. The error names what is unset, unreadable or
// empty, and is safe to log.
func (a Account) Credentials() (username, secret string, err error) {
	var unset []string
	fromEnv := func(name string) string {
		value := strings.TrimSpace(os.Getenv(name))
		if value == "" {
			unset = append(unset, name)
		}
		return value
	}

	if username = a.Username; username == "" {
		username = fromEnv(a.UsernameEnv)
	}
	if a.TokenFile == "" {
		secret = fromEnv(a.TokenEnv)
	} else if secret, err = readToken(a.TokenFile); err != nil {
		return "", "", err
	}
	if len(unset) > 0 {
		return "", "", fmt.Errorf("set %s", strings.Join(unset, " and "))
	}
	return username, secret, nil
}

func readToken(path string) (string, error) {
	data, err := readBytes(path)
	if err != nil {
		return "", fmt.Errorf("read the token file: %w", err)
	}
	text, err := decodeText(data)
	if err != nil {
		return "", fmt.Errorf("read the token file %s: %w", path, err)
	}
	token := strings.TrimSpace(text)
	if token == "" {
		return "", fmt.Errorf("the token file %s is empty", path)
	}
	return token, nil
}
