package execscanner

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/worker"
)

// Journal writes a line for each claim that ends, and counts them. A slow reader
// delays new scans, but never the renewal or acknowledgement of running ones.
type Journal struct {
	w           io.Writer
	asJSON      bool
	startedAt   time.Time
	writeNeeded chan struct{}
	done        chan struct{}

	// writeMu is held during a write to w, and guards err.
	writeMu sync.Mutex
	err     error

	mu           sync.Mutex
	results      map[string]Result // by lease token
	pendingLines *bytes.Buffer
	summary      Summary
	failedIDs    map[int64]struct{}
}

// NewJournal returns a Journal that writes text or JSON lines to w until Close.
func NewJournal(w io.Writer, asJSON bool) *Journal {
	j := &Journal{
		w: w, asJSON: asJSON, startedAt: time.Now(), writeNeeded: make(chan struct{}, 1), done: make(chan struct{}),
		results: map[string]Result{}, pendingLines: new(bytes.Buffer), failedIDs: map[int64]struct{}{},
	}
	go func() {
		defer close(j.done)
		for range j.writeNeeded {
			j.flush()
		}
	}()
	return j
}

func (j *Journal) recordResult(token string, result Result) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.results[token] = result
}

// Settled records one ended claim. It is the worker's OnSettled callback.
func (j *Journal) Settled(s worker.Settled) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e := Entry{ID: s.ID, Source: s.Source, Target: s.Target, Attempt: s.Attempt, Outcome: s.Outcome, Shared: s.Shared}
	if result, ran := j.results[s.Token]; ran {
		e.Result = &result
		delete(j.results, s.Token)
	}
	switch {
	case s.Rejected:
		e.Outcome = outcomeLost
	case e.Outcome == weirtype.Released && e.Result == nil:
		return // released before or during its scan
	case s.Err != nil:
		e.Error = s.Err.Error()
	}
	j.countEntry(e)

	if j.asJSON {
		_ = json.NewEncoder(j.pendingLines).Encode(e)
	} else {
		j.pendingLines.WriteString(e.String() + "\n")
	}
	select {
	case j.writeNeeded <- struct{}{}:
	default:
	}
}

func (j *Journal) countEntry(e Entry) {
	switch e.Outcome {
	case weirtype.Done:
		delete(j.failedIDs, e.ID)
		j.summary.Done++
		if e.Shared {
			j.summary.Shared++
		} else if e.hasEmptyOutput() {
			j.summary.Empty++
		}
	case outcomeLost:
		j.summary.Lost++
	default:
		j.failedIDs[e.ID] = struct{}{}
	}
}

func (j *Journal) flush() {
	j.writeMu.Lock()
	defer j.writeMu.Unlock()
	j.mu.Lock()
	lines := j.pendingLines
	j.pendingLines = new(bytes.Buffer)
	j.mu.Unlock()
	if _, err := lines.WriteTo(j.w); err != nil {
		j.err = err
	}
}

// waitForWrite waits for a write in progress, and returns the error of any failed write.
func (j *Journal) waitForWrite() error {
	j.writeMu.Lock()
	defer j.writeMu.Unlock()
	return j.err
}

// Close writes the last lines, once the worker has returned.
func (j *Journal) Close() Summary {
	close(j.writeNeeded)
	<-j.done
	j.summary.Failed, j.summary.Duration = len(j.failedIDs), time.Since(j.startedAt)
	return j.summary
}
