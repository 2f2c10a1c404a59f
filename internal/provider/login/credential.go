package login

import (
	"crypto/sha256"
	"fmt"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider/budget"
)

// Credential is an account at one host, with its current secret.
type Credential struct {
	Host, Username, Secret string
}

// ReadCredentials returns the source's accounts whose username and secret are set, in order.
func ReadCredentials(source config.Source) []Credential {
	var credentials []Credential
	for _, account := range source.Accounts {
		if username, secret, err := account.Credentials(); err == nil {
			credentials = append(credentials, Credential{budget.Host(source), username, secret})
		}
	}
	return credentials
}

// Fingerprint identifies the account and, with high probability, the version of its
// secret. Only 16 bits depend on the secret: too few to recover it or confirm a guess.
func (c Credential) Fingerprint() string {
	accountHash := sha256.Sum256([]byte(c.Username))
	secretHash := sha256.Sum256([]byte(c.Username + "\x00" + c.Secret))
	return fmt.Sprintf("%x-%x", accountHash[:8], secretHash[:2])
}
