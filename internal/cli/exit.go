package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/internal/cli/output"
)

const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
	exitTimeout = 3
)

// errReported makes a command exit 1 when it has already printed the cause.
var errReported = errors.New("already reported")

// usageError is a mistake in the command line.
type usageError struct{ error }

// usagef returns an error that exits 2 and points to the command's help.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exit reports how cmd ended and returns the exit status.
func (a *app) exit(ctx context.Context, cmd *cobra.Command, err error) int {
	err = cmp.Or(err, a.out.Err())
	_, isUsageError := errors.AsType[usageError](err)
	switch {
	case err == nil, errors.Is(err, output.ErrClosed):
		return exitOK
	case errors.Is(err, errGateTimeout):
		return exitTimeout
	case errors.Is(err, errReported):
		return exitFailure
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		a.err.Linef("weir: interrupted")
		return exitFailure
	}
	for line := range strings.SplitSeq("weir: "+strings.TrimSpace(err.Error()), "\n") {
		a.err.Linef("%s", strings.ReplaceAll(line, "\t", "  "))
	}
	if isUsageError || !a.started {
		a.err.Linef("Run '%s --help' for usage.", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// requireSubcommands returns a usage error for a command group, such as
// "config", with a missing or unknown subcommand. Cobra would print help and succeed.
func requireSubcommands(parent *cobra.Command) {
	for _, group := range parent.Commands() {
		requireSubcommands(group)
		if group.Runnable() || !group.HasSubCommands() {
			continue
		}
		var names []string
		for _, subcommand := range group.Commands() {
			names = append(names, subcommand.Name())
		}
		group.Args = cobra.ArbitraryArgs
		group.RunE = func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usagef("%q is not one of: %s", args[0], strings.Join(names, ", "))
			}
			return usagef("%s needs one of: %s", cmd.Name(), strings.Join(names, ", "))
		}
	}
}

// requireHelpTopic returns a usage error for "help" with an unknown command.
func requireHelpTopic(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		_, _, err := root.Find(args)
		return err
	}
}
