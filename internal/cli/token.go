package cli

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

func newTokenCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "Create, list and revoke tokens for the HTTP API"}
	cmd.AddCommand(newTokenCreateCommand(a), newTokenListCommand(a), newTokenRevokeCommand(a))
	return cmd
}

func newTokenCreateCommand(a *app) *cobra.Command {
	var (
		roleName string
		request  weirtype.TokenRequest
		lifetime time.Duration
	)
	cmd := &cobra.Command{
		Use:   "create --role ROLE",
		Short: "Create a token and print it, once",
		Long: `Create a token and print it. Only its hash is kept, so it cannot be shown again.

  viewer    reads the API, the dashboard, River UI and the metrics
  auditor   is a viewer that also reads reports
  scanner   claims and acknowledges
  ci        enqueues, runs the gate and syncs workloads
  webhook   delivers a registry's notifications
  operator  does everything

A token with --scanner or --source is rejected by operations that cannot apply that limit.`,
		Example: "  export WEIR_TOKEN=$(weir token create --role scanner --name build-host)",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			role, err := weirtype.ParseRole(roleName)
			if err != nil {
				return usageError{err}
			}
			if (cmd.Flags().Changed("scanner") && len(request.Scanners) == 0) || (cmd.Flags().Changed("source") && len(request.Sources) == 0) {
				return usagef("--scanner and --source need a name; omit them for a token without that limit")
			}
			request.Role, request.LifetimeSeconds = role, lifetime.Seconds()
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			issued, err := backend.CreateToken(cmd.Context(), request)
			if err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(issued)
			}
			a.err.Linef("Created the %s token %q, id %d. It will not be shown again.", role, issued.Name, issued.ID)
			a.out.Linef("%s", issued.Secret)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&roleName, "role", "", "`role`: viewer, auditor, scanner, ci, webhook or operator")
	flags.StringSliceVar(&request.Scanners, "scanner", nil, "limit the token to these `scanners`")
	flags.StringSliceVar(&request.Sources, "source", nil, "limit the token to these `sources`")
	flags.StringVar(&request.Name, "name", "", "`name` for lists and the audit trail (default: generated)")
	flags.DurationVar(&lifetime, "expires", 0, "how long the token lasts, such as 720h (default: until revoked)")
	_ = cmd.MarkFlagRequired("role")
	return cmd
}

func newTokenListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the tokens, without their secrets",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			formatTime := func(t *time.Time) string {
				if t == nil {
					return humanize.None
				}
				return humanize.Time(*t)
			}
			return printList(a, backend.ListTokens(cmd.Context()), "There are no tokens. `weir token create --role ROLE` makes one.",
				[]string{"ID", "NAME", "ROLE", "CREATED", "LAST USED", "EXPIRES", "REVOKED", "SCANNERS", "SOURCES"},
				func(t weirtype.Token) []string {
					return []string{
						strconv.FormatInt(t.ID, 10), t.Name, string(t.Role),
						formatTime(&t.CreatedAt), formatTime(t.LastUsedAt), formatTime(t.ExpiresAt), formatTime(t.RevokedAt),
						cmp.Or(strings.Join(t.Scanners, ","), "all"), cmp.Or(strings.Join(t.Sources, ","), "all"),
					}
				})
		},
	}
}

func newTokenRevokeCommand(a *app) *cobra.Command {
	var logins bool
	cmd := &cobra.Command{
		Use:   "revoke (ID | NAME | TOKEN | --logins)",
		Short: "End a token, or every browser login",
		Long: `End a token immediately, on every node, with the browser logins that were opened with it. Claims
that it holds go to other scanners when their leases expire.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || logins == (len(args) == 1) {
				return usagef("name one token, or give --logins")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			if logins {
				revoked, err := backend.RevokeLogins(cmd.Context())
				if err != nil {
					return err
				}
				if a.json {
					return a.out.JSON(revoked)
				}
				a.out.Linef("Ended %s.", humanize.Count(revoked.Logins, "login or link", "logins and links"))
				return nil
			}
			token, err := backend.RevokeToken(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(token)
			}
			a.out.Linef("Revoked the %s token %q, id %d.", token.Role, token.Name, token.ID)
			return nil
		},
	}
	cmd.Flags().BoolVar(&logins, "logins", false, "end every browser login and unused login link")
	return cmd
}
