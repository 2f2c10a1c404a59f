// Command pgbin prints the directory of the PostgreSQL programs that Weir would use.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/weirq/weir/internal/base/postgres/pgbin"
)

func main() {
	dir, err := pgbin.FindDirectory(context.Background(), pgbin.Search{Program: "postgres", Remedy: "install PostgreSQL"})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(dir)
}
