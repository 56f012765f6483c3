package bucket

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Object is an entry of a listing.
type Object struct {
	Key  string
	Size int64
	ETag string
}

// Stat describes an object. A missing one is fs.ErrNotExist.
func (b *Bucket) Stat(ctx context.Context, key string) (Object, error) {
	out, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return Object{}, b.explain(ctx, "read", key, err)
	}
	return Object{key, aws.ToInt64(out.ContentLength), aws.ToString(out.ETag)}, nil
}

// List returns every object whose key starts with the prefix.
func (b *Bucket) List(ctx context.Context, prefix string) ([]Object, error) {
	objects, _, err := b.list(ctx, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix})
	return objects, err
}

// Children returns the names of the objects and folders directly below a prefix that is empty or ends in a slash.
func (b *Bucket) Children(ctx context.Context, prefix string) ([]string, error) {
	objects, keys, err := b.list(ctx, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, Delimiter: new("/")})
	for _, object := range objects {
		keys = append(keys, object.Key)
	}
	var names []string
	for _, key := range keys {
		if name := strings.TrimSuffix(strings.TrimPrefix(key, prefix), "/"); name != "" {
			names = append(names, name)
		}
	}
	return names, err
}

func (b *Bucket) list(ctx context.Context, in *s3.ListObjectsV2Input) (objects []Object, folders []string, err error) {
	for {
		page, err := b.client.ListObjectsV2(ctx, in)
		if err != nil {
			return nil, nil, b.explain(ctx, "list", *in.Prefix, err)
		}
		for _, o := range page.Contents {
			objects = append(objects, Object{aws.ToString(o.Key), aws.ToInt64(o.Size), aws.ToString(o.ETag)})
		}
		for _, folder := range page.CommonPrefixes {
			folders = append(folders, aws.ToString(folder.Prefix))
		}
		if !aws.ToBool(page.IsTruncated) {
			return objects, folders, nil
		}
		if in.ContinuationToken = page.NextContinuationToken; aws.ToString(in.ContinuationToken) == "" {
			return nil, nil, fmt.Errorf("cannot list %s: the server cut the listing short; use one that supports ListObjectsV2", b.URL(*in.Prefix))
		}
	}
}

// Get returns a whole object. A missing one is fs.ErrNotExist.
func (b *Bucket) Get(ctx context.Context, key string) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key})
		if err != nil {
			return nil, b.explain(ctx, "read", key, err)
		}
		data := bytes.NewBuffer(make([]byte, 0, aws.ToInt64(out.ContentLength)+bytes.MinRead))
		_, err = data.ReadFrom(out.Body)
		_ = out.Body.Close()
		if err == nil {
			return data.Bytes(), nil
		}
		if attempt == attempts {
			return nil, b.explain(ctx, "read", key, err)
		}
	}
}

// Fill fills p from an object, starting at offset. Unless etag is empty, an object with another is ErrChanged.
// The SDK does not retry a body that breaks, so Fill asks again for what is missing.
func (b *Bucket) Fill(ctx context.Context, key, etag string, p []byte, offset int64) error {
	for failures := 0; len(p) > 0; {
		span := fmt.Sprintf("%d-%d", offset, offset+int64(len(p))-1)
		in := &s3.GetObjectInput{Bucket: &b.name, Key: &key, Range: new("bytes=" + span)}
		if etag != "" {
			in.IfMatch = &etag
		}
		out, err := b.client.GetObject(ctx, in)
		if err != nil {
			return b.explain(ctx, "read", key, err)
		}
		if err := checkAnswer(out, etag, span); err != nil {
			_ = out.Body.Close()
			return fmt.Errorf("cannot read %s: %w", b.URL(key), err)
		}
		n, err := io.ReadFull(out.Body, p)
		_ = out.Body.Close()
		p, offset = p[n:], offset+int64(n)
		if err != nil {
			if failures++; failures == attempts {
				return b.explain(ctx, "read", key, err)
			}
		}
	}
	return nil
}

// checkAnswer guards against servers that ignore If-Match or Range, whose bytes would pass for the right ones.
func checkAnswer(out *s3.GetObjectOutput, etag, span string) error {
	if etag != "" && out.ETag != nil && strings.Trim(*out.ETag, `"`) != strings.Trim(etag, `"`) {
		return ErrChanged
	}
	got := fmt.Sprintf("0-%d", aws.ToInt64(out.ContentLength)-1)
	if out.ContentRange != nil {
		got, _, _ = strings.Cut(strings.TrimPrefix(*out.ContentRange, "bytes "), "/")
	}
	if got != span {
		return fmt.Errorf("asked for bytes %s but was given %s", span, got)
	}
	return nil
}
