package provider_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider"
)

func TestRemedy_FitsTheHTTPStatus(t *testing.T) {
	t.Parallel()
	for expected, failure := range map[string]*provider.Failure{
		"pull policy":          provider.StatusFailure(412),
		"HTTPS_PROXY":          provider.StatusFailure(407),
		"rejected the request": provider.StatusFailure(400),
		"redirects its API":    provider.StatusFailure(301),
		"login page":           {Category: provider.BadReply, Status: 200},
		"push the image again": {Category: provider.BadReply, Status: 404},
		"may read":             {Category: provider.Forbidden, Status: 401},
		"add accounts":         {Category: provider.NoCredentials, Status: 401},
		"by name":              {Category: provider.NoCatalog, Status: 404},
	} {
		require.Contains(t, failure.Remedy(), expected, failure.Error())
	}
}
