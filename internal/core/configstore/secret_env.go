package configstore

import (
	"context"

	"github.com/weirq/weir/queries"
)

// SecretEnv returns the names of the variables that hold the account secrets of the
// published configuration, if there is one.
func SecretEnv(ctx context.Context, db queries.DBTX) ([]string, error) {
	v, err := readLatestOrEmpty(ctx, db)
	if err != nil {
		return nil, err
	}
	return v.config.SecretEnv(), nil
}
