package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

// pauseNoticeDelay is how long a pause may take before the command says that it is waiting.
const pauseNoticeDelay = time.Second

func newSourceCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "source", Short: "Pause or resume a source"}
	cmd.AddCommand(newSourcePauseCommand(a), newSourceResumeCommand(a))
	return cmd
}

func newSourcePauseCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "pause NAME",
		Short: "Stop a source, and keep its backlog",
		Long: `Stop a source's passes, retries, resolving and claims, and return once no pass or retry is
in progress. Its rows, queries and history stay, and scans in flight may finish. The pause
persists across restarts and changes of the config.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			notice := time.AfterFunc(pauseNoticeDelay, func() {
				a.err.Linef("Pausing source %s. Waiting for its pass or retries to end...", args[0])
			})
			source, err := backend.PauseSource(cmd.Context(), args[0])
			notice.Stop()
			if err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(source)
			}
			a.out.Linef("Source %s is paused and has stopped.", source.Name)
			if source.Leased > 0 {
				a.out.Linef("%s still leased, and may finish.", humanize.Count(source.Leased, "row is", "rows are"))
			}
			return nil
		},
	}
}

func newSourceResumeCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "resume NAME",
		Short: "Let a paused source run again",
		Long:  `End a pause. A source that the config disables stays disabled, and cold rows stay cold.`,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			source, err := backend.ResumeSource(cmd.Context(), args[0])
			switch {
			case err != nil:
				return err
			case a.json:
				return a.out.JSON(source)
			case source.State == weirtype.SourceDisabled:
				a.out.Linef("Source %s is not paused, but stays disabled until the config enables it at both layers.", source.Name)
			default:
				a.out.Linef("Source %s is %s.", source.Name, source.State)
			}
			return nil
		},
	}
}
