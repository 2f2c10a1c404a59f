package dockerhub

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider/login"
)

func TestBearer_RenewalTimeFollowsItsClaims(t *testing.T) {
	t.Parallel()
	now := time.Now()
	for claims, expected := range map[string]time.Duration{
		`{"iat":1000,"exp":1300}`:                 4 * time.Minute,
		fmt.Sprintf(`{"exp":%d}`, now.Unix()+150): 2 * time.Minute,
		`{"iat":1000,"exp":1e30}`:                 8 * time.Minute,
		`{"exp":1}`:                               8 * time.Minute,
		`opaque`:                                  8 * time.Minute,
	} {
		b, err := newBearer(login.Credential{}, "header."+base64.RawURLEncoding.EncodeToString([]byte(claims))+".signature")
		require.NoError(t, err)
		require.WithinDuration(t, now.Add(expected), b.renewAt, 20*time.Second, claims)
	}
}
