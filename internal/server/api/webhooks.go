package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/server/webhook"
)

type webhookInput struct {
	Source string `path:"source"`
	header http.Header
	body   io.Reader
}

// Resolve gives the handler the unparsed request.
func (in *webhookInput) Resolve(ctx huma.Context) []error {
	r, w := humago.Unwrap(ctx)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // on failure, the next read fails too
	in.header, in.body = r.Header, http.MaxBytesReader(w, r.Body, weirtype.MaxWebhookBytes)
	return nil
}

func (in *webhookInput) readNotification() (provider.Notification, error) {
	body, err := io.ReadAll(in.body)
	if err != nil {
		return provider.Notification{}, fmt.Errorf("receive the notification: %w", err)
	}
	return webhook.Parse(in.header, body)
}

func (a *routes) addWebhooks() {
	a.registerJSON(route{"notify", http.MethodPost, "/hooks/{source}", weirtype.RoleWebhook, "Receive a registry's notification; the token may also be sent as ?token="},
		func(ctx context.Context, in *webhookInput) (weirtype.WebhookReceipt, error) {
			return a.Service.ReceiveNotification(ctx, in.Source, in.readNotification)
		}, func(op *huma.Operation) {
			// With a schema, huma would read the body itself.
			op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{weirtype.MediaJSON: {}}}
		})
}
