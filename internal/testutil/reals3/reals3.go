// Package reals3 runs SeaweedFS on loopback as the S3 server of the integration tests.
package reals3

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

const bucket, accessKey, secretKey = "reports", "test-key", "test-secret"

// Server is a running S3 server with one empty bucket.
type Server struct {
	// Settings is the config of a store in that bucket.
	Settings config.Reports
}

// ListEnvironment returns the variables that give the SDK static credentials, and keep
// it from the metadata service and from the user's AWS files.
func ListEnvironment() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "AWS_SESSION_TOKEN=", "AWS_PROFILE=",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Start runs a server until the test ends. It sets [ListEnvironment] in this process, so the test cannot be parallel.
func Start(t testing.TB) *Server {
	t.Helper()
	for _, variable := range ListEnvironment() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	directory := t.TempDir()
	identities := filepath.Join(directory, "s3.json")
	require.NoError(t, os.WriteFile(identities, fmt.Appendf(nil,
		`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin"]}]}`, accessKey, secretKey), 0o600))

	args := []string{
		"server", "-s3", "-s3.config=" + identities, "-dir=" + directory, "-ip=127.0.0.1", "-master.telemetry=false",
		"-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=32", "-s3.port.iceberg=0",
		"-filer.localSocket=" + filepath.Join(directory, "f"), "-s3.localSocket=" + filepath.Join(directory, "s"),
	}
	var port string
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		var err error
		port, err = pgtest.FreePort(t.Context())
		require.NoError(t, err)
		args = append(args, "-"+flag+"="+port)
	}
	server := &Server{Settings: config.Reports{Store: "s3://" + bucket + "/prefix", Endpoint: "http://127.0.0.1:" + port}}

	var log bytes.Buffer
	process := exec.CommandContext(t.Context(), "weed", args...)
	process.Dir, process.Stderr = directory, &log
	require.NoError(t, process.Start(), "scripts/with-integration-tools provides weed")
	t.Cleanup(func() {
		if _ = process.Wait(); t.Failed() {
			t.Log(log.String())
		}
	})
	server.createBucket(t)
	return server
}

func (s *Server) createBucket(t testing.TB) {
	client := s3.New(s3.Options{
		BaseEndpoint: &s.Settings.Endpoint, UsePathStyle: true, Region: "us-east-1", RetryMaxAttempts: 1,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: accessKey, SecretAccessKey: secretKey}, nil
		}),
	})
	testutil.WaitUntil(t, "SeaweedFS creates the bucket", func() bool {
		_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(bucket)})
		return err == nil
	})
}
