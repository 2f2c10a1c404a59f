package backup

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/weirq/weir/schema"
)

var (
	//go:embed restore_begin.sql
	beginScript string
	//go:embed restore_commit.sql
	commitScript string

	psqlErrorPrefix = regexp.MustCompile(`(?m)^psql:<stdin>:\d+: ERROR: +`)
)

// File is an open backup.
type File struct {
	io.Closer
	content *bufio.Reader
}

// Open opens the backup at path, which may be a pipe, and checks its format.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	const magic = "PGDMP"
	content := bufio.NewReader(file)
	header, err := content.Peek(len(magic))
	if string(header) == magic {
		return &File{file, content}, nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		err = fmt.Errorf("%s is not a backup: expected an uncompressed file from `weir backup` or `pg_dump --format=custom`", path)
	}
	return nil, errors.Join(err, file.Close())
}

// Restore loads the backup into the database at url, in one transaction, without migrating
// it. It rejects a database that has data or a live node, and a backup of a newer schema.
// The connecting role owns the restored objects, and grants to other roles are dropped.
//
// pg_restore only renders the SQL and psql executes it, because the checks and the
// privilege changes must be in the same transaction.
func (f *File) Restore(ctx context.Context, url string) error {
	client, err := openClient(ctx, url, "pg_restore")
	if err != nil {
		return err
	}
	scriptReader, scriptWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	psqlResult := make(chan error, 1)
	go func() {
		defer scriptReader.Close()
		psqlResult <- client.runProgram(ctx, scriptReader, nil, "psql", "--no-psqlrc", "--no-password", "--quiet", "--file=-",
			"--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse",
			fmt.Sprint("--set=migration_lock=", schema.MigrationLock), fmt.Sprint("--set=schema_version=", schema.Version))
	}()
	script := &scriptOutput{pipe: scriptWriter, isLegacyServer: client.serverMajorVersion < 17}
	renderErr := f.writeScript(ctx, client, script)
	scriptWriter.Close() // without commitScript, the end of the input rolls back
	psqlErr := <-psqlResult

	// Whichever program fails first causes the other to fail.
	if err = cmp.Or(renderErr, psqlErr); script.isBroken {
		err = cmp.Or(psqlErr, renderErr)
	}
	if message, ok := errors.AsType[programError](err); ok {
		return fmt.Errorf("nothing was restored: %s", psqlErrorPrefix.ReplaceAllString(string(message), ""))
	}
	return err
}

func (f *File) writeScript(ctx context.Context, client *client, script *scriptOutput) error {
	if _, err := io.Copy(script, strings.NewReader(beginScript)); err != nil {
		return err
	}
	script.isInHeader = true
	// --schema selects the schema's objects but not CREATE SCHEMA, which the role may not be allowed.
	err := client.runProgram(ctx, f.content, script, "pg_restore", "--file=-", "--no-owner", "--no-privileges", "--no-tablespaces", "--schema="+schema.Name)
	if err != nil {
		return err
	}
	_, err = io.Copy(script, strings.NewReader(commitScript))
	return err
}

// scriptOutput writes to psql.
type scriptOutput struct {
	pipe io.Writer
	// isLegacyServer means that the server has no transaction_timeout, which pg_restore 17 and newer set.
	isLegacyServer bool
	// isInHeader is true until pg_restore's first write, whose buffer of 4 KiB holds all its settings.
	isInHeader bool
	// isBroken means that psql exited before the end of the script.
	isBroken bool
}

func (s *scriptOutput) Write(data []byte) (int, error) {
	filtered := data
	if s.isInHeader && s.isLegacyServer {
		filtered = bytes.Replace(data, []byte("\nSET transaction_timeout = 0;"), nil, 1)
	}
	s.isInHeader = false
	if _, err := s.pipe.Write(filtered); err != nil {
		s.isBroken = true
		return 0, err
	}
	return len(data), nil
}
