package execscanner

import (
	"crypto/sha256"
	"os"
	"path/filepath"
)

// spoolBytes is how much of a stream is buffered in memory until it is stored and printed.
const spoolBytes = 1 << 20

// output is where one scan's two streams go: to files named base plus an
// extension or, if base is empty, to the Runner's writers.
type output struct {
	runner         *Runner
	base           string
	stdout, stderr *stream
	saved          bool
}

func (r *Runner) newOutput(job Job) *output {
	o := &output{runner: r}
	switch {
	case job.DiscardOutput:
		o.stdout, o.stderr = &stream{}, &stream{}
	case r.opts.OutDir == "":
		o.stdout, o.stderr = newSpoolStream(), newSpoolStream()
	default:
		o.base = filepath.Join(r.opts.OutDir, newOutputName(r.opts.Scanner, job))
		o.stdout, o.stderr = newFileStream(o.base+".partial"), newFileStream(o.base+".stderr")
	}
	o.stdout.hash = sha256.New()
	return o
}

func newFileStream(path string) *stream {
	return &stream{create: func() (*os.File, error) {
		if err := makeDurableDir(filepath.Dir(path)); err != nil {
			return nil, err
		}
		return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	}}
}

func newSpoolStream() *stream {
	return &stream{limit: spoolBytes, create: func() (*os.File, error) {
		file, err := os.CreateTemp("", "weir-output-")
		if err != nil {
			return nil, err
		}
		return file, os.Remove(file.Name())
	}}
}

// save delivers the output and records its paths in result.
func (o *output) save(result *Result, succeeded bool) (err error) {
	if o.base == "" {
		return o.print()
	}
	switch {
	case succeeded:
		err = o.publish(o.base + ".out")
		if err == nil {
			result.Output = o.base + ".out"
		}
	case o.stdout.file != nil:
		err = os.Rename(o.stdout.file.Name(), o.base+".failed")
		if err == nil {
			result.FailedOutput = o.base + ".failed"
		}
	}
	o.saved = err == nil
	if o.saved && o.stderr.file != nil {
		result.Stderr = o.stderr.file.Name()
	}
	return err
}

// publish syncs the stdout file to disk and renames it to name.
func (o *output) publish(name string) error {
	if err := o.stdout.spill(); err != nil {
		return err
	}
	if o.stderr.file != nil {
		if err := o.stderr.file.Sync(); err != nil {
			return err
		}
	}
	if err := o.stdout.file.Sync(); err != nil {
		return err
	}
	if err := os.Rename(o.stdout.file.Name(), name); err != nil {
		return err
	}
	return syncDir(filepath.Dir(name))
}

func (o *output) print() error {
	if o.stdout.size+o.stderr.size == 0 {
		return nil
	}
	o.runner.printMu.Lock()
	defer o.runner.printMu.Unlock()
	if err := o.stderr.copyTo(o.runner.opts.Stderr); err != nil {
		return err
	}
	return o.stdout.copyTo(o.runner.opts.Stdout)
}

// release closes the files. Those that could not be saved whole are removed,
// which also frees a full disk.
func (o *output) release() {
	for _, file := range []*os.File{o.stdout.file, o.stderr.file} {
		if file == nil {
			continue
		}
		file.Close()
		if o.base != "" && !o.saved {
			_ = os.Remove(file.Name())
		}
	}
}
