package bucket

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"
)

// writerField is the metadata by which a write knows its own object.
const writerField = "writer"

// Create writes an object unless the key is taken, which is fs.ErrExist.
func (b *Bucket) Create(ctx context.Context, key string, data []byte) error {
	writer := rand.Text()
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &b.name, Key: &key, Body: bytes.NewReader(data),
		IfNoneMatch: new("*"), Metadata: map[string]string{writerField: writer},
	})
	if status(err) != http.StatusPreconditionFailed {
		return b.explain(ctx, "write", key, err)
	}
	// The refused request may be the retry of one that succeeded, but whose answer was lost.
	found, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return b.explain(ctx, "write", key, err)
	}
	if found.Metadata[writerField] != writer {
		return fmt.Errorf("cannot write %s: %w", b.URL(key), fs.ErrExist)
	}
	return nil
}

// Clear deletes all that is below a prefix that is empty or ends in a slash.
func (b *Bucket) Clear(ctx context.Context, prefix string) error {
	objects, folders, err := b.list(ctx, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, Delimiter: new("/")})
	if err != nil {
		return err
	}
	// One request for each object, as compatible servers disagree on the checksum of a bulk request.
	var group errgroup.Group
	group.SetLimit(32)
	for _, object := range objects {
		group.Go(func() error { return b.delete(ctx, object.Key) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, folder := range folders {
		if err := b.Clear(ctx, folder); err != nil {
			return err
		}
	}
	if prefix == "" {
		return nil
	}
	// Servers that keep real directories would go on listing the empty folder.
	return b.delete(ctx, prefix)
}

func (b *Bucket) delete(ctx context.Context, key string) error {
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})
	if status(err) == http.StatusNotFound {
		return nil
	}
	return b.explain(ctx, "delete", key, err)
}

// Upload creates or replaces an object with what write writes. If it fails, the bucket is left as it was.
func (b *Bucket) Upload(ctx context.Context, key string, write func(io.Writer) error) error {
	u := &upload{ctx: ctx, bucket: b, key: key}
	err := write(u)
	if err == nil {
		err = u.finish()
	}
	if err != nil && u.id != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		// Parts that outlive a failed abort are invisible, so the first error is the one to report.
		_, _ = b.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &b.name, Key: &key, UploadId: u.id})
	}
	return err
}

// upload becomes a multipart upload once it has more than one part's worth.
type upload struct {
	ctx     context.Context
	bucket  *Bucket
	key     string
	id      *string
	parts   []types.CompletedPart
	pending []byte
	err     error
}

// partSize grows, so that S3's 10,000 parts hold 800 GB.
func (u *upload) partSize() int { return (1 + len(u.parts)/500) * 8 << 20 }

func (u *upload) Write(p []byte) (written int, err error) {
	for u.err == nil && written < len(p) {
		if len(u.pending) == u.partSize() {
			u.err = u.bucket.explain(u.ctx, "write", u.key, u.sendPart())
			continue
		}
		n := min(len(p)-written, u.partSize()-len(u.pending))
		u.pending = append(u.pending, p[written:written+n]...)
		written += n
	}
	return written, u.err
}

func (u *upload) sendPart() error {
	b := u.bucket
	if u.id == nil {
		out, err := b.client.CreateMultipartUpload(u.ctx, &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: &u.key})
		if err != nil {
			return err
		}
		u.id = out.UploadId
	}
	number := int32(len(u.parts) + 1)
	out, err := b.client.UploadPart(u.ctx, &s3.UploadPartInput{
		Bucket: &b.name, Key: &u.key, UploadId: u.id, PartNumber: &number, Body: bytes.NewReader(u.pending),
	})
	if err != nil {
		return err
	}
	u.parts = append(u.parts, types.CompletedPart{PartNumber: &number, ETag: out.ETag})
	u.pending = u.pending[:0]
	return nil
}

func (u *upload) finish() (err error) {
	b := u.bucket
	if u.err != nil {
		return u.err
	}
	if u.id == nil {
		_, err = b.client.PutObject(u.ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &u.key, Body: bytes.NewReader(u.pending)})
	} else if err = u.sendPart(); err == nil {
		_, err = b.client.CompleteMultipartUpload(u.ctx, &s3.CompleteMultipartUploadInput{
			Bucket: &b.name, Key: &u.key, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: u.parts},
		})
	}
	return b.explain(u.ctx, "write", u.key, err)
}
