// Package webhook posts a run's outcome.
package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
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
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fault.Transient(fmt.Errorf("notify: cannot reach %s: %w; check its URL", hook.Location, failure.Err))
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
