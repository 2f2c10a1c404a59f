package cli

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"
)

func newPolicyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "policy",
		Short: "Put stale backlog on hold, or reactivate it",
		Long: `Put the backlog of retired queries on cold hold, or reactivate it. A plan writes a manifest
and changes nothing. An apply moves exactly the manifest's rows, all or none, and records
who did it and why.`,
		Example: `  weir source pause dockerhub
  weir policy plan --source dockerhub --out hold.plan
  weir policy apply hold.plan --hash HASH --reason "no longer shipped"
  weir source resume dockerhub`,
	}
	cmd.AddCommand(newPolicyPlanCommand(a), newPolicyShowCommand(a), newPolicyApplyCommand(a), newPolicyLogCommand(a))
	return cmd
}

// openManifest opens a file or standard input until the command ends.
func (a *app) openManifest(ctx context.Context, name string) (io.Reader, error) {
	if name == stdinName {
		return newCancelableReader(ctx, a.in), nil
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	a.atExit(func() { f.Close() })
	return newCancelableReader(ctx, f), nil
}
