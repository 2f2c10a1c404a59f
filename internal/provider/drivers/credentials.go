package drivers

import (
	"errors"
	"strings"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider/login"
)

// FingerprintAccounts returns a value that changes when the username or secret of one
// of the source's accounts changes in this process. It is safe to store.
func FingerprintAccounts(source config.Source) string {
	var fingerprints []string
	for _, credential := range login.ReadCredentials(source) {
		fingerprints = append(fingerprints, credential.Fingerprint())
	}
	return strings.Join(fingerprints, ",")
}

// CheckCredentials returns nil if the source has an account with a username and secret in this process,
// or needs none. Otherwise the error says what to do, such as "set DOCKERHUB_USERNAME
// and DOCKERHUB_TOKEN", and is safe to log. It sends no request.
func CheckCredentials(source config.Source) error {
	var remedies []string
	for _, account := range source.Accounts {
		_, _, err := account.Credentials()
		if err == nil {
			return nil
		}
		remedies = append(remedies, err.Error())
	}
	switch {
	case len(remedies) > 0:
		return errors.New(strings.Join(remedies, "; or "))
	case source.Driver == config.DriverHubSearch || source.Driver == config.DriverHubNamespace:
		return errors.New("list an account under the source's accounts")
	default:
		return nil
	}
}

// CheckCredentials implements [provider.Factory].
func (*Set) CheckCredentials(source config.Source) error { return CheckCredentials(source) }

// FingerprintAccounts implements [provider.Factory].
func (*Set) FingerprintAccounts(source config.Source) string { return FingerprintAccounts(source) }
