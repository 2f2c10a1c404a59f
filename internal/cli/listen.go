package cli

import (
	"net"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/internal/server"
)

func addListenFlags(cmd *cobra.Command) *server.Address {
	var address server.Address
	flags := cmd.Flags()
	flags.StringVar(&address.Listen, "listen", "127.0.0.1:8080", "`address` of the API and the dashboard; port 0 picks a free one")
	flags.StringVar(&address.CertFile, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&address.KeyFile, "tls-key", "", "PEM `file` of the certificate's private key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if _, _, err := net.SplitHostPort(address.Listen); err != nil {
			return usagef("--listen takes a host and a port, such as 127.0.0.1:8080, or :8080 for every interface")
		}
		return nil
	}
	return &address
}
