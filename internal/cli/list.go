package cli

import (
	"iter"

	"github.com/weirq/weir/internal/cli/output"
)

// printList streams items as a table or as JSON lines. An empty table prints emptyMessage instead.
func printList[T any](a *app, items iter.Seq2[T, error], emptyMessage string, headers []string, cells func(T) []string) error {
	list := output.NewList(a.out, a.json, headers, cells)
	for item, err := range items {
		if err == nil {
			err = list.Add(item)
		}
		if err != nil {
			_ = list.Flush() // so that the output ends on a whole line
			return err
		}
	}
	if list.Len() == 0 && !a.json {
		a.err.Linef("%s", emptyMessage)
	}
	return list.Flush()
}
