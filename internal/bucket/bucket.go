// Package bucket talks to S3, for the store and for users' files. It is set up by the usual AWS_* variables and files.
// Its errors are one line each, and are classed by package fault.
package bucket

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/tieout/tieout/internal/fault"
)

const (
	scheme = "s3://"
	// attempts is how often a request is made before its failure is left to the workflow's retries.
	attempts = 4
	// silence is how long a connection may carry nothing before it counts as broken.
	silence = time.Minute
)

// Bucket is one bucket. It is safe for concurrent use.
type Bucket struct {
	client *s3.Client
	name   string
}

// IsURL reports whether a location is on S3.
func IsURL(location string) bool { return strings.HasPrefix(location, scheme) }

// Open returns the bucket of an s3:// URL, and the rest of the URL as a key. As for the AWS CLI, nothing in it is escaped.
func Open(ctx context.Context, url string) (b *Bucket, key string, err error) {
	name, key, _ := strings.Cut(strings.TrimPrefix(url, scheme), "/")
	if name == "" || strings.ContainsAny(name, ":@") {
		return nil, "", fault.Inputf("an S3 location is s3://bucket/key; set its server with AWS_ENDPOINT_URL and its credentials with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	client, err := sharedClient(ctx)
	if err != nil {
		return nil, "", err
	}
	return &Bucket{client, name}, key, nil
}

// URL returns the s3:// URL of a key.
func (b *Bucket) URL(key string) string { return scheme + b.name + "/" + key }

// shared keeps connections and credentials from one file to the next, for as long as the settings stay the same.
var shared struct {
	sync.Mutex
	settings []string
	client   *s3.Client
}

func sharedClient(ctx context.Context) (*s3.Client, error) {
	settings := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "AWS_") })
	shared.Lock()
	defer shared.Unlock()
	if shared.client == nil || !slices.Equal(settings, shared.settings) {
		client, err := newClient(ctx)
		if err != nil {
			return nil, err
		}
		shared.settings, shared.client = settings, client
	}
	return shared.client, nil
}

func newClient(ctx context.Context) (*s3.Client, error) {
	settings, err := config.LoadDefaultConfig(ctx,
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(tune)),
		config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, fault.Inputf("cannot load the S3 settings: %w; check the AWS_* variables and ~/.aws", err)
	}
	return s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		o.Credentials = credentials{o.Credentials}
		o.Retryer = retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts, o.MaxBackoff, o.RateLimiter = attempts, 500*time.Millisecond, ratelimit.None
			o.Retryables = append(o.Retryables, retry.RetryableHTTPStatusCode{
				Codes: map[int]struct{}{http.StatusConflict: {}, http.StatusTooManyRequests: {}},
			})
		})
		if o.BaseEndpoint != nil {
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		}
	}), nil
}

func tune(transport *http.Transport) {
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 256, 128
	transport.IdleConnTimeout = silence / 3
	dialer := net.Dialer{Timeout: 10 * time.Second}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatient{conn}, nil
	}
}

// impatient is a connection that fails rather than hangs. Traffic either way renews both deadlines,
// since a response is awaited all through a long upload.
type impatient struct{ net.Conn }

func (c impatient) Read(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c impatient) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(silence)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
