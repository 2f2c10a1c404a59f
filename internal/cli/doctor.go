package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider/drivers"
	"github.com/weirq/weir/internal/service"
)

func newDoctorCommand(a *app) *cobra.Command {
	var request weirtype.DiagnoseRequest
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check for problems that block work",
		Long: `Run the checks of "weir status", and probe the database, open transactions, migrations, and each
running source's credentials and provider. Each provider gets a request for one page, within its
budget; with --server, the server sends it. The exit status is 1 if there is a problem.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if request.MaxTransactionAge <= 0 {
				return usagef("--max-transaction-age must be positive, got %v", request.MaxTransactionAge)
			}
			results, err := a.diagnose(cmd.Context(), request)
			if err != nil {
				return err
			}
			for _, result := range results {
				a.printHealthCheck(result)
			}
			if slices.ContainsFunc(results, func(result weirtype.HealthCheck) bool { return result.Status == weirtype.HealthProblem }) {
				return errReported
			}
			return nil
		},
	}
	cmd.Flags().DurationVar(&request.MaxTransactionAge, "max-transaction-age", weirtype.DefaultMaxTransactionAge, "report transactions that have been open for longer")
	return cmd
}

// diagnose bypasses openBackend for a database, because a failed connection and an old schema are results.
func (a *app) diagnose(ctx context.Context, request weirtype.DiagnoseRequest) ([]weirtype.HealthCheck, error) {
	if a.server.url != "" {
		backend, err := a.server.dial()
		if err != nil {
			return nil, err
		}
		return backend.Diagnose(ctx, request)
	}
	pool, err := a.connect(ctx)
	if err != nil {
		return []weirtype.HealthCheck{{
			Check: "database", Status: weirtype.HealthProblem, Detail: err.Error(),
			Remedy: "start PostgreSQL and check --database-url or " + envDatabaseURL + "; for the private database, start `weir serve`",
		}}, nil
	}
	backend := service.New(pool, service.Options{Direct: true, Drivers: drivers.New(pool, drivers.Options{})})
	defer backend.Close()
	return backend.Diagnose(ctx, request)
}

func (a *app) printHealthCheck(result weirtype.HealthCheck) {
	if a.json {
		_ = a.out.JSON(result) // the printer keeps its error for the exit status
		return
	}
	detail := strings.Join(strings.Fields(result.Detail), " ")
	if result.Source != "" {
		detail = result.Source + ": " + detail
	}
	a.out.Linef("%-9s%-14s%s", result.Status, result.Check, detail)
	if result.Remedy != "" {
		a.out.Linef("%-23sTo do: %s.", "", result.Remedy)
	}
}
