package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/node"
	"github.com/weirq/weir/internal/service"
)

func newLoginLinkCommand(a *app) *cobra.Command {
	var serverURL, roleName, name string
	cmd := &cobra.Command{
		Use:   "login-link",
		Short: "Make a one-time link that logs a browser in",
		Long: fmt.Sprintf(`Print a link to the dashboard. It works once, within %.0f minutes, and the login lasts %.0f hours.
"weir token revoke --logins" ends every login and unused link.`, weirtype.LoginLinkLifetime.Minutes(), weirtype.SessionLifetime.Hours()),
		Example: "  weir login-link --role viewer --name auditor --url https://weir.example.com",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			role, err := weirtype.ParseRole(roleName)
			if err != nil {
				return usageError{err}
			}
			if name == "" {
				name = getUserName()
			}
			backend, err := a.openBackend(cmd.Context())
			if err != nil {
				return err
			}
			link, err := backend.CreateLoginLink(cmd.Context(), weirtype.LoginLinkRequest{Role: role, Name: name, ServerURL: cmp.Or(serverURL, a.server.url)})
			if err != nil {
				return err
			}
			if a.json {
				return a.out.JSON(link)
			}
			a.out.Linef("%s", link.URL)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&serverURL, "url", "", "the server's `URL` as the browser reaches it (default: --server, or that of the node that started last)")
	flags.StringVar(&roleName, "role", string(weirtype.RoleOperator), "`role` of the login: viewer, auditor or operator")
	flags.StringVar(&name, "name", "", "`name` for the audit trail (default: your user name)")
	return cmd
}

func getUserName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return fmt.Sprintf("uid %d", os.Getuid())
}

// showLoginLink prints a login link if stderr is a terminal, and reports whether it did. Any
// other stderr may be a log, which must not contain a secret.
func (a *app) showLoginLink(ctx context.Context, s *node.Node) bool {
	if !a.err.IsTerminal() {
		return false
	}
	backend := service.New(s.Pool, service.Options{Direct: true})
	defer backend.Close()
	link, err := backend.CreateLoginLink(ctx, weirtype.LoginLinkRequest{Role: weirtype.RoleOperator, Name: getUserName(), ServerURL: s.URL})
	if err != nil {
		a.log.Warn("cannot make a login link", "error", err)
		return false
	}
	a.err.Linef("Open the dashboard with this link. It works once, and `weir login-link` makes another.")
	a.err.Linef("  %s", link.URL)
	return true
}
