package report

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tieout/tieout/schema"
)

const (
	redraw = 250 * time.Millisecond
	// rateWindow is how many readings the speed is taken over.
	rateWindow = 40
	clearLine  = "\r\x1b[K"
)

// ShowProgress keeps a progress bar on w, if that is a terminal, until stop is called.
func ShowProgress(ctx context.Context, w io.Writer, ask func(context.Context) (schema.Progress, error)) (stop func()) {
	if !screenOf(w).terminal {
		return func() {}
	}
	var m meter
	stopAsking := poll(ctx, redraw, ask, func(p schema.Progress) { _, _ = io.WriteString(w, clearLine+m.line(screenOf(w), p, time.Now())) })
	return func() {
		stopAsking()
		_, _ = io.WriteString(w, clearLine)
	}
}

// WatchProgress is ShowProgress, but writes plain lines where there is no terminal.
func WatchProgress(ctx context.Context, w io.Writer, ask func(context.Context) (schema.Progress, error)) (stop func()) {
	if screenOf(w).terminal {
		return ShowProgress(ctx, w, ask)
	}
	var last schema.Progress
	return poll(ctx, 2*time.Second, ask, func(p schema.Progress) {
		if p != last {
			_, _ = fmt.Fprintln(w, p)
		}
		last = p
	})
}

func poll(ctx context.Context, every time.Duration, ask func(context.Context) (schema.Progress, error), show func(schema.Progress)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for tick := time.Tick(every); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			if progress, err := ask(ctx); err == nil {
				show(progress)
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

// meter turns readings of one step's progress into a speed and the time left.
type meter struct {
	step     string
	readings []reading
}

type reading struct {
	at   time.Time
	rows int64
	// done is from 0 to 1.
	done float64
}

func (m *meter) line(s screen, p schema.Progress, now time.Time) string {
	label := p.Doing()
	if p.Pace.Paused {
		m.readings = nil
		return p.String()
	}
	if p.Tasks == 0 {
		return label + "…"
	}
	if p.Step != m.step {
		m.step, m.readings = p.Step, nil
	}
	last := reading{now, p.Rows, float64(p.Done) / float64(p.Tasks)}
	if p.Expected > 0 && p.Done < p.Tasks {
		last.done = min(0.99, float64(p.Rows)/float64(p.Expected))
	}
	if n := len(m.readings); n > 0 { // A retried task counts again from its checkpoint.
		last.rows, last.done = max(last.rows, m.readings[n-1].rows), max(last.done, m.readings[n-1].done)
	}
	m.readings = append(m.readings[max(0, len(m.readings)-rateWindow):], last)

	figures := fmt.Sprintf(" %3.0f%%", 100*last.done)
	first := m.readings[0]
	seconds := now.Sub(first.at).Seconds()
	if last.rows > first.rows {
		figures += fmt.Sprintf("  %s rows  %s rows/s", short(float64(last.rows)), short(float64(last.rows-first.rows)/seconds))
	}
	if last.done > first.done && last.done < 1 {
		left := time.Duration(1+seconds*(1-last.done)/(last.done-first.done)) * time.Second
		figures += "  " + left.String() + " left"
	}
	length := min(30, max(0, s.width-56))
	filled := int(float64(length) * last.done)
	bar := s.paint(cyan, strings.Repeat("━", filled)) + s.paint(faint, strings.Repeat("─", length-filled))
	return label + " " + bar + cut(figures, s.width-len(label)-length-2)
}

func short(n float64) string {
	units := []string{"", "k", "M", "B"}
	for ; n >= 999.5 && len(units) > 1; units = units[1:] {
		n /= 1000
	}
	return fmt.Sprintf("%.3g%s", n, units[0])
}
