package cli

import (
	"log/slog"
	"os"
	"time"

	"github.com/lmittmann/tint"

	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
)

func newLogger(printer *output.Printer, levelName, format string) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(levelName)); err != nil {
		return nil, usagef("the log level is debug, info, warn or error, not %q", levelName)
	}
	switch {
	case format == "json":
		return slog.New(slog.NewJSONHandler(printer, &slog.HandlerOptions{Level: level})), nil
	case format != "text":
		return nil, usagef("the log format is text or json, not %q", format)
	}
	opts := &tint.Options{Level: level, TimeFormat: time.RFC3339, NoColor: true, ReplaceAttr: escapeAttribute}
	if printer.IsTerminal() {
		opts.TimeFormat, opts.NoColor = time.TimeOnly, os.Getenv("NO_COLOR") != ""
	}
	return slog.New(tint.NewTextHandler(printer, opts)), nil
}

// escapeAttribute is needed because tint lets escape sequences in values through.
func escapeAttribute(_ []string, attr slog.Attr) slog.Attr {
	switch value := attr.Value.Any().(type) {
	case string:
		attr.Value = slog.StringValue(humanize.Safe(value))
	case error:
		attr.Value = slog.StringValue(humanize.Safe(value.Error()))
	}
	return attr
}
