package budget

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestParseRateLimit_ReadsLimitAndPause(t *testing.T) {
	t.Parallel()
	now := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	unix := func(d time.Duration) string { return fmt.Sprint(now.Add(d).Unix()) }
	date := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	type headers = map[string]string
	for name, c := range map[string]struct {
		status   int
		headers  headers
		expected rateLimit
	}{
		"seconds":             {429, headers{"Retry-After": "17", "X-RateLimit-Reset": unix(time.Minute)}, rateLimit{pause: 17 * time.Second}},
		"unix time":           {429, headers{"Retry-After": unix(40 * time.Second)}, rateLimit{pause: 40 * time.Second}},
		"HTTP date":           {429, headers{"Retry-After": date(2 * time.Minute)}, rateLimit{pause: 2 * time.Minute}},
		"older header":        {429, headers{"X-Retry-After": unix(9 * time.Second)}, rateLimit{pause: 9 * time.Second}},
		"reset":               {429, headers{"Retry-After": "soon", "X-RateLimit-Reset": unix(5 * time.Second)}, rateLimit{pause: 5 * time.Second}},
		"bare":                {429, nil, rateLimit{pause: time.Minute}},
		"negative":            {429, headers{"Retry-After": "-5"}, rateLimit{pause: time.Minute}},
		"not a number":        {429, headers{"Retry-After": "NaN"}, rateLimit{pause: time.Minute}},
		"past":                {429, headers{"Retry-After": unix(-time.Hour)}, rateLimit{pause: time.Second}},
		"a week":              {429, headers{"Retry-After": "604800"}, rateLimit{pause: time.Hour}},
		"beyond 64 bits":      {429, headers{"Retry-After": "99999999999999999999999"}, rateLimit{pause: time.Hour}},
		"the provider's time": {429, headers{"Date": date(-time.Hour), "Retry-After": unix(-59 * time.Minute)}, rateLimit{pause: time.Minute}},
		"maintenance":         {503, headers{"Retry-After": "30"}, rateLimit{pause: 30 * time.Second}},
		"plain outage":        {503, nil, rateLimit{}},
		"none left":           {200, headers{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": unix(8 * time.Second)}, rateLimit{pause: 8 * time.Second}},
		"some left":           {200, headers{"X-RateLimit-Limit": "180", "X-RateLimit-Remaining": "1", "X-RateLimit-Reset": unix(time.Minute)}, rateLimit{limit: 180}},
		"nonsense limit":      {200, headers{"X-RateLimit-Limit": "-1"}, rateLimit{}},
	} {
		header := http.Header{}
		for key, value := range c.headers {
			header.Set(key, value)
		}
		require.Equal(t, c.expected, parseRateLimit(c.status, header, now), name)
	}
}
