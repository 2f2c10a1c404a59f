package api

import (
	"context"
	"net/http"

	"github.com/weirq/weir/client/weirtype"
)

func (a *routes) addNotifications() {
	a.registerNoContent(route{"test-notification", http.MethodPost, "/notifications/test", weirtype.RoleOperator, "Send one sample event to a destination"},
		func(ctx context.Context, in *body[weirtype.NotificationTestRequest]) error {
			return a.Service.SendTestNotification(ctx, in.Body)
		})
}
