package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"
)

//go:generate go test -run ^TestReference_MatchesCommandHelp$ . -update

var update = flag.Bool("update", false, "rewrite the generated part of docs/reference/cli.md")

const (
	referencePath = "../../docs/reference/cli.md"
	// What comes before the marker is written by hand.
	referenceMarker = "<!-- `make generate` writes the rest of this page from the commands' help. -->\n"
)

func TestReference_MatchesCommandHelp(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(referencePath)
	require.NoError(t, err)
	introduction, _, found := strings.Cut(string(page), referenceMarker)
	require.True(t, found, "the page has lost its marker")

	expected := introduction + referenceMarker + renderReference(newRoot(newApp(Stdio{})))
	if *update {
		require.NoError(t, os.WriteFile(referencePath, []byte(expected), 0o644))
		return
	}
	require.Equal(t, expected, string(page), "run `go generate ./internal/cli`")
}

func renderReference(root *cobra.Command) string {
	var b strings.Builder
	b.WriteString("\n## Flags of every command\n")
	writeFlags(&b, root.PersistentFlags())

	commands := listLeafCommands(root)
	b.WriteString("\n## Commands\n\n| Command | Purpose |\n|---|---|\n")
	for _, cmd := range commands {
		fmt.Fprintf(&b, "| [`%s`](#%s) | %s |\n", cmd.CommandPath(), strings.ReplaceAll(cmd.CommandPath(), " ", "-"), cmd.Short)
	}
	for _, cmd := range commands {
		fmt.Fprintf(&b, "\n### %s\n\n", cmd.CommandPath())
		if cmd.Long == "" {
			b.WriteString(cmd.Short + ".\n")
		} else {
			b.WriteString(strings.TrimSpace(cmd.Long) + "\n")
		}
		fmt.Fprintf(&b, "\n```\n%s\n```\n", cmd.UseLine())
		writeFlags(&b, cmd.NonInheritedFlags())
		if cmd.Example != "" {
			fmt.Fprintf(&b, "\n```sh\n%s\n```\n", strings.TrimSpace(strings.ReplaceAll(cmd.Example, "\n  ", "\n")))
		}
	}
	return b.String()
}

// listLeafCommands lists the commands without subcommands. The completion commands count as one.
func listLeafCommands(parent *cobra.Command) (commands []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		switch {
		case !cmd.IsAvailableCommand():
		case cmd.HasSubCommands() && cmd.Name() != "completion":
			commands = append(commands, listLeafCommands(cmd)...)
		default:
			commands = append(commands, cmd)
		}
	}
	return commands
}

func writeFlags(b *strings.Builder, flags *pflag.FlagSet) {
	if !flags.HasAvailableFlags() {
		return
	}
	b.WriteString("\n| Flag | Default | Meaning |\n|---|---|---|\n")
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		argument, usage := pflag.UnquoteUsage(f)
		value := strings.Trim(f.DefValue, "[]")
		if f.DefValue == "false" || f.DefValue == "0" || f.DefValue == "0s" {
			value = ""
		}
		usage = strings.NewReplacer("|", `\|`, "$", `\$`).Replace(usage)
		fmt.Fprintf(b, "| `%s` | %s | %s |\n", strings.TrimSpace("--"+f.Name+" "+strings.ToUpper(argument)), value, usage)
	})
}
