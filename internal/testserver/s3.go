package testserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

var sharedS3 = sync.OnceValues(func() (string, error) {
	url, _, err := StartS3("")
	return url, err
})

// S3 returns the URL of a fresh prefix, s3://bucket/prefix, and points the AWS_* environment at its server.
func S3(t testing.TB) string {
	t.Helper()
	url, err := sharedS3()
	need(t, err)
	return url + "/" + strings.ToLower(rand.Text())
}

// StartS3 starts SeaweedFS in a new directory below dir, or below the temporary directory if dir is empty.
// It returns the URL of an empty bucket, and replaces this process's AWS_* environment with one for that server.
func StartS3(dir string) (url string, stop func(), err error) {
	weed, err := exec.LookPath("weed")
	if err != nil {
		return "", nil, fmt.Errorf("%w; install SeaweedFS (conda-forge: seaweedfs)", err)
	}
	ports, err := freePorts(8)
	if err != nil {
		return "", nil, err
	}
	home, err := newHome(dir, "s3")
	if err != nil {
		return "", nil, err
	}
	command := []string{weed, "-logtostderr", "server", "-s3", "-dir=.", "-ip=127.0.0.1", "-s3.port.iceberg=0",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=64", "-volume.minFreeSpace=0",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"}
	var litter []string
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		command = append(command, "-"+part+".port="+ports[2*i], "-"+part+".port.grpc="+ports[2*i+1])
		litter = append(litter, "/tmp/seaweedfs-"+part+"-grpc-"+ports[2*i+1]+".sock")
	}

	const bucket, region, user = "tieout", "us-east-1", "tieout"
	endpoint, secret := "http://127.0.0.1:"+ports[0], rand.Text()
	if err := setAWS(map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": region, "AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": secret,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}); err != nil {
		return "", nil, err
	}
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, Region: region, UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(user, secret, ""),
	})
	stop, err = server{home: home, command: command, signal: "KILL", litter: litter, ready: func(ctx context.Context) error {
		_, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(bucket)})
		if err != nil && !errors.As(err, new(*types.BucketAlreadyOwnedByYou)) && !errors.As(err, new(*types.BucketAlreadyExists)) {
			return err
		}
		// The gateway answers before a volume can take data, and version 4.18 holds up the second write
		// until its master is 15 seconds old.
		for range 2 {
			if _, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: new(bucket), Key: new("ready"), Body: strings.NewReader("ready")}); err != nil {
				return err
			}
		}
		_, err = client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: new(bucket), Key: new("ready")})
		return err
	}}.start()
	return "s3://" + bucket, stop, err
}

// setAWS drops every other AWS_* variable, so that nothing can reach a real account.
func setAWS(settings map[string]string) (err error) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	for name, value := range settings {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

// InterceptS3 sends a test's S3 requests through a handler, which may pass them on to the server. Call it after S3.
func InterceptS3(t testing.TB, handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) {
	t.Helper()
	endpoint, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	if err != nil {
		t.Fatal(err)
	}
	server := httputil.NewSingleHostReverseProxy(endpoint)
	server.ErrorLog = log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, server) }))
	t.Cleanup(proxy.Close)
	t.Setenv("AWS_ENDPOINT_URL", proxy.URL)
}
