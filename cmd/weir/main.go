// Command weir finds container images and hands them to scanners.
package main

import (
	"io"
	"log"
	"os"

	"github.com/weirq/weir/internal/cli"
)

// version is set by the linker: -X main.version=v1.2.3.
var version string

func main() {
	// Weir never uses the standard logger, and libraries write unredacted text to it:
	// net/http logs a reply's bytes beyond its Content-Length, which can be a token.
	log.SetOutput(io.Discard)
	os.Exit(cli.Run(cli.NewSignalContext(), version, os.Args[1:], cli.Stdio{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
