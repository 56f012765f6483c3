package bucket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/tieout/tieout/internal/fault"
)

// ErrChanged says that an object no longer has the ETag that was asked for.
var ErrChanged = errors.New("the object has changed")

var errCredentials = errors.New("no credentials")

// credentials marks the failures of a provider, which the SDK reports as text alone.
type credentials struct{ aws.CredentialsProvider }

func (c credentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	found, err := c.CredentialsProvider.Retrieve(ctx)
	if err != nil {
		return found, fmt.Errorf("%w: %v", errCredentials, err)
	}
	return found, nil
}

// status returns the HTTP status of a failed request, or 0 if no answer came.
func status(err error) int {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

// explain words and classes the failure of a request to read, write, list or delete a key.
func (b *Bucket) explain(ctx context.Context, verb, key string, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	what, code, cause := "cannot "+verb+" "+b.URL(key), "", innermost(err).Error()
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		code = api.ErrorCode()
		cause = strings.TrimSuffix(strings.TrimSuffix(code+": "+api.ErrorMessage(), ": "), ".")
	}
	cause = strings.Join(strings.Fields(cause), " ")

	switch status := status(err); {
	case errors.Is(err, errCredentials):
		return fault.Inputf("%s: found no working AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", what)
	case code == "NoSuchBucket":
		return fault.Inputf("%s: there is no bucket %s; check its name and AWS_ENDPOINT_URL", what, b.name)
	case status == http.StatusNotFound && verb == "read":
		return fmt.Errorf("%s: %w", what, fs.ErrNotExist)
	case status == http.StatusPreconditionFailed:
		return fmt.Errorf("%s: %w", what, ErrChanged)
	case status == http.StatusRequestedRangeNotSatisfiable:
		return fmt.Errorf("%s: it is shorter than expected", what)
	case status == http.StatusMovedPermanently, code == "AuthorizationHeaderMalformed":
		return fault.Inputf("%s: the bucket is not in %s; set AWS_REGION to its region", what, b.client.Options().Region)
	case status == http.StatusUnauthorized, status == http.StatusForbidden, code == "ExpiredToken":
		return fault.Inputf("%s: %s; check the AWS credentials and their rights to the bucket", what, cause)
	case status == http.StatusConflict, status == http.StatusTooManyRequests, code == "RequestTimeout",
		status >= 500 && status != http.StatusNotImplemented:
		return fault.Transient(fmt.Errorf("%s: %s; try again once the server has recovered", what, cause))
	case status >= 300:
		return fault.Inputf("%s: %s; check the location and AWS_ENDPOINT_URL", what, cause)
	default:
		return fault.Transient(fmt.Errorf("%s: the connection failed (%s); check the network and AWS_ENDPOINT_URL", what, cause))
	}
}

func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
