package service

import (
	"cmp"
	"context"
	"errors"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/push"
	"github.com/weirq/weir/internal/provider"
)

// ReceiveNotification admits a registry's notification, and returns once it is committed.
// It calls read only for an authorized caller and a valid source, and counts a payload
// that read rejects. Only registries call it, so it is not part of [Backend].
func (s *Service) ReceiveNotification(ctx context.Context, sourceName string, read func() (provider.Notification, error)) (weirtype.WebhookReceipt, error) {
	source, err := s.findWebhookSource(ctx, sourceName)
	sourceName = cmp.Or(source.Name, sourceName)
	if err := cmp.Or(s.authorizeFilter(ctx, weirtype.RoleWebhook, &sourceName, nil), err); err != nil {
		return weirtype.WebhookReceipt{}, err
	}
	notification, err := read()
	if err == nil {
		return s.admitNotification(ctx, source, notification)
	}
	if problem, isCallerError := weirtype.NewProblem(err); isCallerError {
		if err := push.RecordRejection(ctx, s.pool, source.Name, problem.Detail); err != nil {
			return weirtype.WebhookReceipt{}, err
		}
	}
	return weirtype.WebhookReceipt{}, err
}

// admitNotification follows a concurrent rename, since some senders never retry.
func (s *Service) admitNotification(ctx context.Context, source config.Source, notification provider.Notification) (weirtype.WebhookReceipt, error) {
	receipt, err := push.Admit(ctx, s.pool, source, notification)
	if !errors.Is(err, push.ErrSourceGone) {
		return receipt, err
	}
	if source, err = s.findWebhookSource(ctx, source.Name); err != nil {
		return receipt, err
	}
	return push.Admit(ctx, s.pool, source, notification)
}

// findWebhookSource also accepts a source's renamed_from, so that a rename does not break a registry's URL.
func (s *Service) findWebhookSource(ctx context.Context, name string) (config.Source, error) {
	cfg, err := s.webhookConfigs.Get(ctx)
	if err != nil {
		return config.Source{}, err
	}
	for _, source := range cfg.Sources {
		if source.Name != name && source.RenamedFrom != name {
			continue
		}
		if source.RegistryHost() == "" {
			return source, weirtype.Invalidf("the source %s is external, so it has no registry to resolve a notification against", name)
		}
		return source, nil
	}
	return config.Source{}, weirtype.NewUnknownNameError(weirtype.ErrUnknownSource, name, cfg.SourceNames())
}
