// Package s3blob stores blobs in an S3 bucket. It is separate from package blob so
// that only programs that use S3 link the SDK.
package s3blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/logging"

	"github.com/weirq/weir/internal/base/blob"
	"github.com/weirq/weir/internal/base/config"
)

type store struct {
	client         *s3.Client
	bucket, prefix string
}

// Open returns the store that settings name, with the SDK's default credential chain.
func Open(ctx context.Context, settings config.Reports) (blob.Store, error) {
	sdkConfig, err := awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithRegion(settings.Region), awsconfig.WithDefaultRegion("us-east-1"), awsconfig.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fmt.Errorf("load the AWS configuration: %w", err)
	}
	client := s3.NewFromConfig(sdkConfig, func(options *s3.Options) {
		// Other S3 servers reject the SDK's trailing checksums. Each read verifies the report's SHA-256.
		options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		if settings.Endpoint != "" {
			options.BaseEndpoint, options.UsePathStyle = &settings.Endpoint, true
		}
	})
	bucket, prefix := settings.SplitS3URL()
	return &store{client: client, bucket: bucket, prefix: prefix}, nil
}

func (s *store) getObjectKey(key string) *string { return new(path.Join(s.prefix, key+".zst")) }

func (s *store) Put(ctx context.Context, key string, content io.ReadSeeker) error {
	_, err := s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &s.bucket, Key: s.getObjectKey(key), Body: content})
	return err
}

func (s *store) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	object, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: s.getObjectKey(key)})
	if _, isMissing := errors.AsType[*types.NoSuchKey](err); isMissing {
		return nil, blob.ErrNotFound
	} else if err != nil {
		return nil, err
	}
	return object.Body, nil
}

func (s *store) Delete(ctx context.Context, key string) error {
	_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: s.getObjectKey(key)})
	return err
}
