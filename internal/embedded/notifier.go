package embedded

import (
	"crypto/rand"
	"sync"

	"go.temporal.io/server/common/definition"
	"go.temporal.io/server/service/history/events"
)

// notifier wakes the long polls that wait for a workflow's history to grow.
//
// Temporal's own drops a notification if the one before it has not been read yet. With no network between them, that
// befalls the end of a few runs in a hundred, which then sit out a poll of 20 seconds. This one drops the older.
type notifier struct {
	mutex    sync.Mutex
	watchers map[string]watcher
}

type watcher struct {
	workflow definition.WorkflowKey
	latest   chan *events.Notification
}

func newNotifier() events.Notifier { return &notifier{watchers: map[string]watcher{}} }

func (n *notifier) NotifyNewHistoryEvent(event *events.Notification) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, w := range n.watchers {
		if w.workflow != event.ID {
			continue
		}
		select {
		case <-w.latest:
		default:
		}
		w.latest <- event
	}
}

func (n *notifier) WatchHistoryEvent(workflow definition.WorkflowKey) (string, chan *events.Notification, error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	id, w := rand.Text(), watcher{workflow, make(chan *events.Notification, 1)}
	n.watchers[id] = w
	return id, w.latest, nil
}

func (n *notifier) UnwatchHistoryEvent(_ definition.WorkflowKey, id string) error {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	delete(n.watchers, id)
	return nil
}

func (*notifier) Start() {}

func (*notifier) Stop() {}
