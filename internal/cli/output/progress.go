package output

import (
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/weirq/weir/internal/base/humanize"
)

const (
	// initialDelay keeps short jobs from showing progress.
	initialDelay   = 500 * time.Millisecond
	redrawInterval = 100 * time.Millisecond
	lineInterval   = 2 * time.Second
)

// Progress shows the progress of a long job: a bar on a terminal, and otherwise a
// line every few seconds. It is safe for concurrent use.
type Progress struct {
	mu         sync.Mutex
	out        *Printer
	label      string
	total      int64
	nextDrawAt time.Time
	bar        *progressbar.ProgressBar
}

// NewProgress starts showing progress on out. A total of 0 means that it is not known.
func NewProgress(out *Printer, label string, total int64) *Progress {
	delay := lineInterval
	if out.IsTerminal() {
		delay = initialDelay
	}
	return &Progress{out: out, label: label, total: total, nextDrawAt: time.Now().Add(delay)}
}

// Set records that done units are finished.
func (p *Progress) Set(done int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	switch {
	case now.Before(p.nextDrawAt):
	case p.out.IsTerminal():
		p.nextDrawAt = now.Add(redrawInterval)
		p.draw(done)
	case p.total > 0:
		p.nextDrawAt = now.Add(lineInterval)
		p.out.Linef("%s: %s of %s", p.label, humanize.Number(done), humanize.Number(p.total))
	default:
		p.nextDrawAt = now.Add(lineInterval)
		p.out.Linef("%s: %s", p.label, humanize.Number(done))
	}
}

// Update is Set for a job whose total is known only once it has started.
func (p *Progress) Update(done, total int64) {
	p.mu.Lock()
	p.total = total
	p.mu.Unlock()
	p.Set(done)
}

func (p *Progress) draw(done int64) {
	if p.bar == nil {
		total := p.total
		if total == 0 {
			total = -1 // a spinner
		}
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(p.out),
			progressbar.OptionSetDescription(humanize.Safe(p.label)),
			progressbar.OptionShowCount(),
			progressbar.OptionSetWidth(24),
			progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionClearOnFinish())
	}
	_ = p.bar.Set64(done)
}

// Close removes the bar. It may be called again.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
