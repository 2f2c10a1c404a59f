// Package s3store gives a client on the database access to an S3 report store. It is
// separate from package client so that other programs do not link the AWS SDK. A client
// from [client.Dial] does not need it, since the server accesses the store.
package s3store

import (
	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/base/blob/s3blob"
	"github.com/weirq/weir/internal/service"
)

// Enable returns the option for [client.Connect] and [client.New]. The bucket comes from
// the published config, and the credentials from the SDK's default chain.
func Enable() client.Option {
	return func(options *service.Options) { options.OpenS3 = s3blob.Open }
}
