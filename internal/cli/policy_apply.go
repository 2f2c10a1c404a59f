package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
)

func newPolicyApplyCommand(a *app) *cobra.Command {
	var opts weirtype.ApplyOptions
	cmd := &cobra.Command{
		Use:   "apply FILE --hash HASH --reason TEXT",
		Short: "Apply a reviewed manifest, all of it or none",
		Long: `Move exactly the manifest's rows into or out of cold hold. Its source must be stopped, and
none of its rows may have changed or be in use. "weir serve" need not be running.
Applying a manifest again changes nothing, so it is safe to repeat after any error.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := a.openManifest(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			progress := output.NewProgress(a.err, "Rows checked", 0)
			opts.Progress = progress.Update
			outcome, err := backend.Apply(cmd.Context(), in, opts)
			progress.Close()
			if refusal, ok := errors.AsType[*weirtype.Refusal](err); ok {
				if a.json {
					a.printRefusal(refusal)
				}
				return fmt.Errorf("nothing was changed: %w", err)
			} else if err != nil {
				return err
			}
			return a.printOutcome(cmd, outcome)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Hash, "hash", "", "the `hash` that plan or show printed")
	flags.StringVar(&opts.Reason, "reason", "", "one line of `text` for the audit trail")
	flags.StringVar(&opts.Actor, "actor", "", "the `name` to record (default: user@host)")
	_ = cmd.MarkFlagRequired("hash")
	_ = cmd.MarkFlagRequired("reason")
	return cmd
}

func (a *app) printRefusal(refusal *weirtype.Refusal) {
	_ = a.out.JSON(struct {
		Result  string `json:"result"`
		Changed int    `json:"changed"`
		*weirtype.Refusal
	}{Result: "refused", Refusal: refusal})
}

func (a *app) printOutcome(cmd *cobra.Command, o weirtype.ApplyOutcome) error {
	rows := humanize.Count(o.Changed, "row", "rows")
	switch {
	case a.json:
		return a.out.JSON(o)
	case o.Result == weirtype.Duplicate:
		a.out.Linef("Duplicate: this manifest was applied before, so nothing changed. See `weir policy log`.")
		return nil
	case o.Action == weirtype.ActionHold:
		a.out.Linef("Applied: %s put on hold.", rows)
		a.out.Linef("To reverse it: %s", a.formatCommand(cmd, "policy plan --reactivate %s --out back.plan", o.Hash))
	default:
		a.out.Linef("Applied: %s reactivated.", rows)
	}
	a.out.Linef("The source is still stopped. To resume it: %s", a.formatCommand(cmd, "source resume %s", humanize.QuoteArgument(o.Source)))
	return nil
}
