package execscanner

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const (
	redacted = "[redacted]"
	// Shorter values, such as "1" or "no", would match ordinary text.
	minSecretBytes = 4
)

var (
	secretVariableName = regexp.MustCompile(`(?i)TOKEN|SECRET|PASSW|PASSPHRASE|_PASS$|CREDENTIAL|(^|_)(API|ACCESS|PRIVATE)?_?KEY$|_AUTH$|AUTH_CONFIG|DATABASE_URL`)
	urlPassword        = regexp.MustCompile(`(://[^\s/:@]*:)([^\s/]+)@`)
	labelledSecret     = regexp.MustCompile(`(?i)(\b(?:bearer|basic) +)[\w.~+/=-]{16,}|((?:password|token|secret|signature|"auth)"?(?:=|: *"))[^\s"&]+`)
)

// redactor removes the worker's secrets from a scanner's output.
type redactor struct{ values *strings.Replacer }

// newRedactor treats as secret extraValues, the variables in secretNames or with a name
// that suggests a secret, and the password of any URL among them or in environment.
func newRedactor(environment, secretNames, extraValues []string) redactor {
	values := slices.Clone(extraValues)
	for _, entry := range environment {
		if name, value, _ := strings.Cut(entry, "="); slices.Contains(secretNames, name) || secretVariableName.MatchString(name) {
			values = append(values, strings.TrimSpace(value))
		}
	}
	for _, text := range slices.Concat(environment, extraValues) {
		if match := urlPassword.FindStringSubmatch(text); match != nil {
			values = append(values, match[2])
		}
	}
	// Longest first, so that a secret that contains another is replaced whole.
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, value := range values {
		if len(value) >= minSecretBytes {
			pairs = append(pairs, value, redacted)
		}
	}
	return redactor{strings.NewReplacer(pairs...)}
}

func (r redactor) redact(text string) string {
	text = urlPassword.ReplaceAllString(r.values.Replace(text), "${1}"+redacted+"@")
	return labelledSecret.ReplaceAllString(text, "${1}${2}"+redacted)
}
