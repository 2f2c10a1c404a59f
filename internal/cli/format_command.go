package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/internal/base/humanize"
)

// formatCommand returns a command line for the user to paste after cmd. It names the server or database
// as cmd did, so that a command suggested in the demo does not run against production.
func (a *app) formatCommand(cmd *cobra.Command, format string, args ...any) string {
	line := humanize.QuoteArgument(os.Args[0]) + " " + fmt.Sprintf(format, args...)
	switch isSet := cmd.Flags().Changed; {
	case a.server.url != "":
		return line + formatServerFlags(cmd)
	case isSet("database-url") && a.databaseURL != "":
		return line + " --database-url URL" // the URL may hold a password
	case isSet("data-dir"):
		return line + " --data-dir " + humanize.QuoteArgument(a.dataDir)
	}
	return line
}

// formatServerFlags returns the server flags that cmd was given, each after a space.
func formatServerFlags(cmd *cobra.Command) (text string) {
	for _, name := range []string{"server", "server-ca"} {
		if flag := cmd.Flag(name); flag.Changed {
			text += " --" + name + " " + humanize.QuoteArgument(flag.Value.String())
		}
	}
	if cmd.Flag("allow-http").Value.String() == "true" {
		text += " --allow-http"
	}
	return text
}
