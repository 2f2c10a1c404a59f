package config

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// The formats of a destination.
const (
	FormatStandard = "standard"
	FormatSlack    = "slack"
)

// MaxDestinations bounds the notifications section.
const MaxDestinations = 32

const (
	redactedURL        = "REDACTED"
	minSigningKeyBytes = 24
)

// Destination receives events. One of URL and URLEnv is set.
type Destination struct {
	// URL is a secret; see [Config.RedactSecrets].
	URL    string `json:"url,omitempty"`
	URLEnv string `json:"url_env,omitempty"`
	Format string `json:"format"`
	// SecretEnv is set for the standard format only.
	SecretEnv   string            `json:"secret_env,omitempty"`
	Events      []string          `json:"events"`
	MinSeverity weirtype.Severity `json:"min_severity"`
}

// ReadURL returns the destination's URL. Its error does not contain the URL.
func (d Destination) ReadURL() (string, error) {
	if d.URLEnv == "" {
		return d.URL, nil
	}
	address, err := parseDestinationURL(strings.TrimSpace(os.Getenv(d.URLEnv)))
	if err != nil {
		return "", fmt.Errorf("%s is unset or invalid: %w", d.URLEnv, err)
	}
	return address, nil
}

// ReadSigningKey decodes the Standard Webhooks secret. Its error does not contain the secret.
func (d Destination) ReadSigningKey() ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(os.Getenv(d.SecretEnv)), "whsec_"))
	if err != nil || len(key) < minSigningKeyBytes {
		return nil, fmt.Errorf("%s is unset or invalid: expected whsec_ followed by at least %d bytes in base64", d.SecretEnv, minSigningKeyBytes)
	}
	return key, nil
}

// CheckEnvironment returns an error that names an unset or invalid variable of the destination.
func (d Destination) CheckEnvironment() error {
	_, err := d.ReadURL()
	if err == nil && d.SecretEnv != "" {
		_, err = d.ReadSigningKey()
	}
	return err
}

// RedactSecrets returns a copy of c that is safe to display.
func (c *Config) RedactSecrets() *Config {
	redacted := *c
	redacted.Notifications = maps.Clone(c.Notifications)
	for name, destination := range redacted.Notifications {
		if destination.URL != "" {
			destination.URL = redactedURL
			redacted.Notifications[name] = destination
		}
	}
	return &redacted
}

func (c *Config) readNotifications(v value) error {
	entries, err := v.entries()
	if err != nil || len(entries) == 0 {
		return err
	}
	if len(entries) > MaxDestinations {
		return v.errorf("has %d entries; the limit is %d", len(entries), MaxDestinations)
	}
	c.Notifications = make(map[string]Destination, len(entries))
	for _, e := range entries {
		var name string
		if err := scalar(&name, parseName)(e.key); err != nil {
			return err
		}
		if c.Notifications[name], err = readDestination(e.value); err != nil {
			return err
		}
	}
	return nil
}

func readDestination(v value) (Destination, error) {
	defaultEvents := []string{
		string(weirtype.EventFindingNew), string(weirtype.EventScanFailed), string(weirtype.EventSourceStalled), string(weirtype.EventHoldApplied),
	}
	eventTypes := append(slices.Clone(defaultEvents), string(weirtype.EventScanDone))
	d := Destination{Format: FormatStandard, Events: defaultEvents, MinSeverity: weirtype.SeverityUnknown}
	err := fields{
		"url":          scalar(&d.URL, parseDestinationURL),
		"url_env":      scalar(&d.URLEnv, parseEnvName),
		"secret_env":   scalar(&d.SecretEnv, parseEnvName),
		"format":       scalar(&d.Format, newChoiceParser("format", FormatStandard, FormatSlack)),
		"events":       nonEmpty("list at least one event", list(&d.Events, len(eventTypes), newChoiceParser("event", eventTypes...))),
		"min_severity": scalar(&d.MinSeverity, weirtype.ParseSeverity),
	}.read(v)
	switch {
	case err != nil:
		return d, err
	case (d.URL == "") == (d.URLEnv == ""):
		return d, v.errorf("needs either url_env or url")
	case d.Format == FormatStandard && d.SecretEnv == "":
		return d, v.errorf("needs secret_env to sign its events, or `format: slack`")
	case d.Format == FormatSlack && d.SecretEnv != "":
		return d, v.errorf("secret_env does not apply to `format: slack`, whose URL is the secret")
	}
	return d, nil
}

// newChoiceParser accepts one of choices, in any letter case.
func newChoiceParser(noun string, choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if choice := strings.ToLower(text); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("unknown %s %s; %s", noun, quote(text), suggestChoice(text, choices))
	}
}

func parseDestinationURL(text string) (string, error) {
	if text == redactedURL {
		return "", errors.New("`weir config show` hides this URL; write it again, or use url_env")
	}
	if address, err := url.Parse(text); err != nil || address.Hostname() == "" || (address.Scheme != "https" && address.Scheme != "http") {
		return "", errors.New("expected a URL such as https://example.com/events")
	}
	return text, nil
}

func (c *Config) notificationsToMapping() (destinations mapping) {
	for _, name := range slices.Sorted(maps.Keys(c.Notifications)) {
		d := c.Notifications[name]
		destinations = append(destinations, name, mapping{
			"url", d.URL, "url_env", d.URLEnv, "format", d.Format, "secret_env", d.SecretEnv, "events", d.Events, "min_severity", d.MinSeverity,
		})
	}
	return destinations
}
