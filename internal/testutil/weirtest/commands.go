package weirtest

import (
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
)

// Apply publishes a configuration.
func (w *Weir) Apply(yaml string) Result {
	w.t.Helper()
	return w.RequireSuccess("config", "apply", "--config", w.File("weir.yaml", yaml))
}

// Serve starts `weir serve` on a free loopback port and returns once it is up, with its URL.
func (w *Weir) Serve(args ...string) (p *Process, url string) {
	w.t.Helper()
	p = w.Start(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	return p, p.WaitFor(`listening.*?(https?://[0-9.:]+)`)[1]
}

// Source returns one source's part of `weir status`.
func (w *Weir) Source(name string) weirtype.SourceStatus {
	w.t.Helper()
	for _, source := range RunJSON[weirtype.Status](w, "status")[0].Sources {
		if source.Name == name {
			return source
		}
	}
	require.FailNow(w.t, "status has no source "+name)
	return weirtype.SourceStatus{}
}

// Targets returns the rows that `weir targets` lists with the given flags.
func (w *Weir) Targets(flags ...string) []weirtype.Target {
	w.t.Helper()
	return RunJSON[weirtype.Target](w, append([]string{"targets"}, flags...)...)
}
