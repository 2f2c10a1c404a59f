package service

import (
	"context"

	"github.com/weirq/weir/client/weirtype"
)

type notificationBackend interface {
	SendTestNotification(ctx context.Context, request weirtype.NotificationTestRequest) error
}

// SendTestNotification sends one sample event to a destination and waits for its response.
func (s *Service) SendTestNotification(ctx context.Context, request weirtype.NotificationTestRequest) error {
	if err := s.authorize(ctx, weirtype.RoleOperator); err != nil {
		return err
	}
	return s.deliverer.SendTest(ctx, request.Name)
}
