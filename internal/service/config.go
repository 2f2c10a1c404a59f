package service

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/configstore"
)

type configBackend interface {
	GetConfig(ctx context.Context) (weirtype.PublishedConfig, error)
	PublishConfig(ctx context.Context, request weirtype.ConfigRequest) (weirtype.ConfigChange, error)
}

// GetConfig returns the configuration in force. Destination URLs are redacted.
func (s *Service) GetConfig(ctx context.Context) (weirtype.PublishedConfig, error) {
	if err := s.authorize(ctx, weirtype.RoleViewer); err != nil {
		return weirtype.PublishedConfig{}, err
	}
	cfg, version, err := configstore.Current(ctx, s.pool)
	if err != nil {
		return weirtype.PublishedConfig{}, err
	}
	var text strings.Builder
	err = cfg.RedactSecrets().WriteYAML(&text)
	return weirtype.PublishedConfig{Version: version, YAML: text.String()}, err
}

// PublishConfig puts a configuration in force on every node, or previews the changes.
func (s *Service) PublishConfig(ctx context.Context, request weirtype.ConfigRequest) (weirtype.ConfigChange, error) {
	if err := s.authorize(ctx, weirtype.RoleOperator); err != nil {
		return weirtype.ConfigChange{}, err
	}
	cfg, err := config.Parse([]byte(request.YAML))
	if err != nil {
		return weirtype.ConfigChange{}, weirtype.Invalidf("%v", err)
	}
	for _, path := range cfg.ResolvePaths(request.Directory) {
		if !filepath.IsAbs(path) {
			return weirtype.ConfigChange{}, weirtype.Invalidf(
				"the token_file or ca_file %.200q is relative, and the request has no absolute directory; write the absolute path that the nodes use", path)
		}
	}
	if err := s.checkSecretUses(ctx, cfg); err != nil {
		return weirtype.ConfigChange{}, err
	}
	if request.DryRun {
		return configstore.Preview(ctx, s.pool, cfg)
	}
	return configstore.Publish(ctx, s.pool, cfg)
}

// checkSecretUses prevents a token from gaining access to the nodes' files and environment.
func (s *Service) checkSecretUses(ctx context.Context, cfg *config.Config) error {
	if s.options.Direct {
		return nil
	}
	published, _, err := configstore.Current(ctx, s.pool)
	if err != nil {
		return err
	}
	if err := cfg.CheckSecretUses(published); err != nil {
		return weirtype.Invalidf("%v. A token cannot add a use of the nodes' files or credentials; apply it on the database, without --server", err)
	}
	return nil
}
