package demo

import (
	"context"
	"crypto/rand"
	_ "embed" // for the configuration
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider/dockerhub/fakehub"
)

// Source is the name of the demo's one source.
const Source = "dockerhub"

// UnreadableRepository is a search hit whose tags cannot be listed.
const UnreadableRepository = "fernhill/redis-dev"

const (
	// tokenEnv is set only inside the demo's process, so no other process can log in to the fake Hub.
	tokenEnv = "WEIR_DEMO_TOKEN"
	// Each query has initialHitCount new repositories at the start, and one more every growthInterval.
	initialHitCount = 10
	growthInterval  = 20 * time.Second
)

//go:embed demo.yaml
var configTemplate string

type hub struct {
	*fakehub.Hub
	server *httptest.Server
}

func startHub() (*hub, error) {
	secret := rand.Text()
	if err := errors.Join(os.Unsetenv(config.DefaultUsernameEnv), os.Unsetenv(config.DefaultTokenEnv), os.Setenv(tokenEnv, secret)); err != nil {
		return nil, err
	}
	h := &hub{Hub: fakehub.New()}
	h.SetAccount("demo", secret)
	h.Generate(initialHitCount)
	h.Inject(fakehub.Match{Endpoint: fakehub.Tags, Repository: UnreadableRepository}, fakehub.Fault{Status: http.StatusForbidden})
	h.server = httptest.NewServer(h)
	return h, nil
}

func (h *hub) buildConfig() (*config.Config, error) {
	return config.Parse([]byte(strings.Replace(configTemplate, "${URL}", h.server.URL, 1)))
}

// addRepositories adds search hits until ctx ends, continuing from the count of an earlier run.
func (h *hub) addRepositories(ctx context.Context, pool *pgxpool.Pool, queryCount int) error {
	before, err := readProgress(ctx, pool)
	if err != nil {
		return err
	}
	for hits := int(before.Resolved)/queryCount + initialHitCount; ; hits++ {
		h.Generate(hits)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(growthInterval):
		}
	}
}
