package weirtype

import "time"

// ParseTime parses an RFC 3339 time, or a date as its first instant in UTC. Its error is an *[InvalidError].
func ParseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if parsed, err := time.Parse(layout, text); err == nil && parsed.Unix() > 0 {
			return parsed, nil
		}
	}
	return time.Time{}, Invalidf("expected a date such as 2027-01-01 or a time such as 2027-01-01T09:30:00Z, got %.80q", text)
}
