package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// infrastructurePrefixes begin the names of the variables that configure Weir itself.
var infrastructurePrefixes = []string{"WEIR_", "PG", "AWS_", "OTEL_"}

// secretUse is one setting's use of a file or variable of the nodes.
type secretUse struct {
	key, name string
	// recipientURL receives the content. It is empty if the content is only read.
	recipientURL string
}

// CheckSecretUses returns an error if c makes the nodes read a file or an infrastructure
// variable, or send a credential to a URL, and published does not. It guards a
// configuration whose author has no access to the nodes.
func (c *Config) CheckSecretUses(published *Config) error {
	allowed := map[secretUse]bool{}
	for _, uses := range published.listSecretUses() {
		for _, use := range uses {
			allowed[use] = true
		}
	}
	for _, use := range listSourceSecretUses(newDefaultSource("", DriverHubSearch)) {
		allowed[use] = true
	}

	usesBySection := c.listSecretUses()
	for _, section := range slices.Sorted(maps.Keys(usesBySection)) {
		for _, use := range usesBySection[section] {
			switch {
			case allowed[use]:
			case use.recipientURL != "":
				return fmt.Errorf("%s: the published config does not send %s %.200q to %s", section, use.key, use.name, use.recipientURL)
			default:
				return fmt.Errorf("%s: the published config does not read %s %.200q", section, use.key, use.name)
			}
		}
	}
	return nil
}

// listSecretUses returns the uses by the section that has them, such as sources.NAME.
func (c *Config) listSecretUses() map[string][]secretUse {
	uses := map[string][]secretUse{}
	for name, source := range c.Sources {
		uses["sources."+name] = listSourceSecretUses(source)
	}
	// A destination's variables are its address and its signing key. Neither is sent to another party.
	for name, destination := range c.Notifications {
		candidates := []secretUse{{key: "url_env", name: destination.URLEnv}, {key: "secret_env", name: destination.SecretEnv}}
		uses["notifications."+name] = slices.DeleteFunc(candidates, func(use secretUse) bool { return !isInfrastructureVariable(use.name) })
	}
	if c.Reports.Endpoint != "" {
		// A signed request contains the access key ID and the session token.
		uses["reports"] = []secretUse{{"the credentials of", "AWS", c.Reports.Endpoint}}
	}
	return uses
}

func listSourceSecretUses(source Source) []secretUse {
	uses := []secretUse{{key: "ca_file", name: source.CAFile}}
	for _, account := range source.Accounts {
		uses = append(uses,
			secretUse{"token_file", account.TokenFile, source.URL},
			secretUse{"token_env", account.TokenEnv, source.URL},
			secretUse{"username_env", account.UsernameEnv, source.URL})
	}
	return slices.DeleteFunc(uses, func(use secretUse) bool { return use.name == "" })
}

func isInfrastructureVariable(name string) bool {
	return slices.ContainsFunc(infrastructurePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
