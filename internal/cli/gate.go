package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
	"github.com/weirq/weir/internal/service"
)

// errGateTimeout makes the command exit 3 when it has printed what it was waiting for.
var errGateTimeout = errors.New("the gate timed out")

func newGateCommand(a *app) *cobra.Command {
	var (
		request                 weirtype.GateRequest
		failOn, maxAge, timeout string
	)
	cmd := &cobra.Command{
		Use:   "gate [flags] REF...",
		Short: "Wait until images are scanned, and fail on findings",
		Long: `Resolve each tag or digest now, have its images scanned first, and wait for every platform and
scanner. A stale scan is repeated. With --fail-on, every image needs an indexed findings report.

The exit status is 0 if all are scanned and clean, 1 for findings or a gap that waiting cannot
close, and 3 at the timeout.`,
		Example: `  weir gate --fail-on high --fixable registry.example.com/team/app:1.4.2
  weir gate --scanner grype --timeout 30m --json registry.example.com/team/app@sha256:…`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, references []string) (err error) {
			request.References = references
			isSet := cmd.Flags().Changed
			if isSet("fail-on") { // An empty value, as from an unset variable, must not disable the check.
				if request.FailOn, err = weirtype.ParseSeverity(failOn); err != nil {
					return usagef("--fail-on: %w", err)
				}
			} else if request.Fixable {
				return usagef("--fixable needs --fail-on")
			}
			if isSet("max-age") {
				request.MaxAge, err = parseSecondsFlag("max-age", maxAge)
			}
			if err == nil {
				request.Timeout, err = parseSecondsFlag("timeout", timeout)
			}
			if err = cmp.Or(err, request.Validate()); err != nil {
				return usageError{err}
			}
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			result, err := service.RunGate(cmd.Context(), backend, request, newGateProgress(a.err))
			if err != nil {
				return err
			}
			if a.json {
				err = a.out.JSON(result)
			} else {
				err = printGateResult(a.out, result)
			}
			// The result takes precedence: a closed pipe would exit 0.
			switch result.Result {
			case weirtype.GatePassed:
				return err
			case weirtype.GateTimeout:
				return errGateTimeout
			}
			return errReported
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Source, "source", "", "`name` of the source (default: the one that serves each reference's registry)")
	flags.StringSliceVar(&request.Scanners, "scanner", nil, "wait only for the scanners with these `names`, and their inputs")
	flags.StringVar(&failOn, "fail-on", "", "fail on a finding of at least this `severity`: unknown, negligible, low, medium, high or critical")
	flags.BoolVar(&request.Fixable, "fixable", false, "with --fail-on, count only findings that have a fixed version")
	flags.StringVar(&maxAge, "max-age", "", "repeat a scan older than this `age`, such as 24h (default: the rescan_interval)")
	flags.StringVar(&timeout, "timeout", "10m", "exit 3 after this `duration`")
	return cmd
}

// parseSecondsFlag parses the value of a flag that takes a positive duration.
func parseSecondsFlag(name, value string) (weirtype.Seconds, error) {
	duration, err := config.ParseDuration(value)
	if err != nil || duration <= 0 {
		return 0, usagef("--%s must be a positive duration such as 30m or 2d, got %q", name, value)
	}
	return weirtype.ToSeconds(duration), nil
}

// newGateProgress returns a function that prints each image whose state has changed.
// CI logs are not terminals, so it draws no bar.
func newGateProgress(p *output.Printer) func(weirtype.GateResult) {
	lastStates := map[string]string{}
	return func(result weirtype.GateResult) {
		for _, image := range result.Images {
			label := strings.Join(strings.Fields(image.Reference+" "+image.ImagePlatform+" "+image.Scanner), " ")
			state := "scanned"
			if image.Result != weirtype.GatePassed {
				state = string(image.Result) + ": " + image.Detail
			}
			// A detail can hold a relative time, which changes on every poll.
			if key, value := label+image.Digest, strings.Map(dropDigit, state); lastStates[key] != value {
				lastStates[key] = value
				p.Linef("%s: %s", label, state)
			}
		}
	}
}

func dropDigit(r rune) rune {
	if '0' <= r && r <= '9' {
		return -1
	}
	return r
}

func printGateResult(p *output.Printer, result weirtype.GateResult) error {
	images := output.NewTable(p, "REFERENCE", "PLATFORM", "DIGEST", "SCANNER", "RESULT", "DETAIL")
	for _, i := range result.Images {
		detail := strings.Join(slices.DeleteFunc([]string{i.Reason, i.Detail}, func(s string) bool { return s == "" }), ": ")
		_ = images.Row(i.Reference, i.ImagePlatform, i.Digest, i.Scanner, string(i.Result), detail) // Flush returns the first error.
	}
	_ = images.Flush() // p keeps its error.
	if len(result.Findings) > 0 {
		p.Linef("")
		findings := output.NewTable(p, "SEVERITY", "ID", "PACKAGE", "VERSION", "FIXED IN", "PLATFORM", "SCANNER", "REPOSITORY")
		for _, f := range result.Findings {
			_ = findings.Row(string(f.Severity), f.ID, f.Package, f.Version, f.FixedVersion, f.ImagePlatform, f.Scanner, f.Repository)
		}
		_ = findings.Flush()
	}
	p.Linef("")
	switch {
	case result.Result == weirtype.GatePassed:
		p.Linef("Gate passed.")
	case result.Result == weirtype.GateTimeout:
		p.Linef("Gate timed out. The scans that it waited for stay queued.")
	case len(result.Findings) > 0:
		p.Linef("Gate failed: %s.", humanize.Count(len(result.Findings), "finding", "findings"))
	default:
		p.Linef("Gate failed.")
	}
	return p.Err()
}
