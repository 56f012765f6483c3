// Package webhook posts a run's outcome.
package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/schema"
)

// A redirect is not followed: it would turn the post into a GET, or carry it outside the connection.
var client = http.Client{
	Timeout:       10 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Post makes one attempt. Every attempt to post one outcome has the same key. No error shows the URL, which is a secret.
func Post(ctx context.Context, hook schema.Notify, to schema.Connection, outcome schema.Outcome, key string) error {
	body, err := encode(hook, to, outcome)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.Location, bytes.NewReader(body))
	if err != nil {
		return fault.Inputf("notify: the location of %s is not a valid URL; check the connections file", hook.Location)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", key)
	for name, value := range to.Headers {
		request.Header.Set(name, value)
	}
	if auth := to.Auth; auth != nil && auth.Bearer != "" {
		request.Header.Set("Authorization", "Bearer "+auth.Bearer)
	} else if auth != nil {
		request.SetBasicAuth(auth.Username, auth.Password)
	}
	reply, err := client.Do(request)
	if err != nil {
		return fault.Transient(fmt.Errorf("notify: cannot reach %s: %s; check its URL", hook.Location, cause(err)))
	}
	defer func() { _ = reply.Body.Close() }()
	err = fmt.Errorf("notify: %s answered %d %s; check its URL and its format", hook.Location, reply.StatusCode, http.StatusText(reply.StatusCode))
	switch status := reply.StatusCode; {
	case status/100 == 2:
		return nil
	case status/100 == 5, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return fault.Transient(err)
	}
	return err
}

// cause words a failed request afresh, as even the host in its error may be the secret.
func cause(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	switch {
	case errors.As(err, new(*net.DNSError)):
		return "its host was not found"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "its certificate is not trusted"
	case os.IsTimeout(err):
		return "it did not answer in time"
	}
	return "the request could not be sent, or had no proper answer"
}

// slackText keeps a job's name or an error from becoming a link or a mention.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func encode(hook schema.Notify, to schema.Connection, outcome schema.Outcome) ([]byte, error) {
	if hook.Format != "slack" && (hook.Format != "" || !strings.HasPrefix(to.Location, "https://hooks.slack.com/")) {
		return json.Marshal(outcome)
	}
	sign := "❌"
	if outcome.Passed {
		sign = "✅"
	}
	return json.Marshal(struct {
		Text   string `json:"text"`
		Markup bool   `json:"mrkdwn"`
	}{Text: slackText.Replace(sign + " " + outcome.Text + "\nRun " + outcome.Run)})
}
