//go:build chaos

package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weirq/weir/internal/testutil"
)

const (
	restartDelay = 500 * time.Millisecond
	// stopTimeout is well above the shutdown timeout of a node and of `weir work`.
	stopTimeout = 90 * time.Second
)

// service is a program that is restarted whenever it exits.
type service struct {
	name    string
	current atomic.Pointer[process]
	// faultMu is held while a fault on this service is in progress.
	faultMu sync.Mutex
	// stop ends the process and does not restart it.
	stop func()
}

// process is one execution of a service.
type process struct {
	d    *deployment
	name string
	cmd  *exec.Cmd
	// readyMatch holds the submatches of the log line that shows the process is ready.
	readyMatch  atomic.Pointer[[]string]
	isSignalled atomic.Bool
	exited      chan struct{}
}

// supervise runs what buildCommand returns. An exit without a signal fails the test if the
// process has logged a match of readyPattern; before that, the database may be unreachable.
func (d *deployment) supervise(name, readyPattern string, buildCommand func(processName string) *exec.Cmd) *service {
	s := &service{name: name}
	stopCh, doneCh := make(chan struct{}), make(chan struct{})
	s.stop = sync.OnceFunc(func() {
		close(stopCh)
		<-doneCh
	})
	d.t.Cleanup(s.stop)
	go func() {
		defer close(doneCh)
		for startCount := 1; ; startCount++ {
			p := &process{d: d, name: fmt.Sprintf("%s.%d", name, startCount), exited: make(chan struct{})}
			p.cmd = buildCommand(p.name)
			if err := p.start(regexp.MustCompile(readyPattern)); err != nil {
				d.t.Errorf("start %s: %v", p.name, err)
				return
			}
			s.current.Store(p)
			select {
			case <-stopCh:
				p.stopWithSignal(syscall.SIGTERM)
				return
			case <-p.exited:
				time.Sleep(restartDelay)
			}
		}
	}()
	return s
}

// getReadyProcess returns nil unless the service's process is ready and running.
func (s *service) getReadyProcess() *process {
	if p := s.current.Load(); p != nil && p.readyMatch.Load() != nil {
		select {
		case <-p.exited:
		default:
			return p
		}
	}
	return nil
}

func (s *service) waitUntilReady(t *testing.T) (p *process) {
	t.Helper()
	testutil.WaitUntil(t, s.name+" to be ready", func() bool {
		p = s.getReadyProcess()
		return p != nil
	})
	return p
}

func (p *process) getOutputPath(extension string) string {
	return filepath.Join(p.d.logDirectory, p.name+extension)
}

func (p *process) start(ready *regexp.Regexp) error {
	stdout, err := os.Create(p.getOutputPath(journalExtension))
	if err != nil {
		return err
	}
	defer stdout.Close()
	stderr, err := os.Create(p.getOutputPath(".log"))
	if err != nil {
		return err
	}
	defer stderr.Close()
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = stdout, stderr, newProcessAttributes()
	if err := p.cmd.Start(); err != nil {
		return err
	}

	go func() {
		defer close(p.exited)
		err := p.cmd.Wait()
		if log := p.readLog(); ready.MatchString(log) && !p.isSignalled.Load() {
			p.d.t.Errorf("%s exited unexpectedly (%v):\n%s", p.name, err, log[max(0, len(log)-3000):])
		}
	}()
	go func() {
		for {
			if match := ready.FindStringSubmatch(p.readLog()); match != nil {
				p.readyMatch.Store(&match)
				return
			}
			select {
			case <-p.exited:
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	}()
	return nil
}

func (p *process) readLog() string {
	text, _ := os.ReadFile(p.getOutputPath(".log")) // start created it
	return string(text)
}

func (p *process) sendSignal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// stopWithSignal sends a signal that must end the process, and waits for its exit.
func (p *process) stopWithSignal(signal syscall.Signal) {
	p.isSignalled.Store(true)
	p.sendSignal(signal)
	p.sendSignal(syscall.SIGCONT)
	select {
	case <-p.exited:
	case <-time.After(stopTimeout):
		p.sendSignal(syscall.SIGQUIT) // it prints its stacks and exits
		<-p.exited
		p.d.t.Errorf("%s did not exit within %s; see %s", p.name, stopTimeout, p.getOutputPath(".log"))
	}
}
