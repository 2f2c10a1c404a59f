package cli

import (
	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
)

func newNotificationsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "notifications", Short: "Test a destination of events"}
	cmd.AddCommand(&cobra.Command{
		Use:   "test NAME",
		Short: "Send one sample event",
		Long: `Send one sample event to a destination in the config's notifications section. Its url_env and
secret_env are read in this shell or, with --server, on the server.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			request := weirtype.NotificationTestRequest{Name: args[0]}
			if err := backend.SendTestNotification(cmd.Context(), request); err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(request)
			}
			a.out.Linef("Destination %s accepted a sample event.", request.Name)
			return nil
		},
	})
	return cmd
}
