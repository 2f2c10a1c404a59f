package cli

import "github.com/spf13/cobra"

// addCompletionCommand adds cobra's own command, which needs the root to be otherwise complete.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	cmd, _, _ := root.Find([]string{"completion"})
	cmd.Short = "Print a shell's completion script"
	cmd.Long = `Print the completion script for bash, zsh, fish or powershell. "weir completion SHELL --help"
shows how to install it permanently.`
	cmd.Example = "  source <(weir completion bash)"
}
