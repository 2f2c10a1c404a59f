package backup

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/base/postgres/pgbin"
	"github.com/weirq/weir/schema"
)

// client runs PostgreSQL's client programs on one database.
type client struct {
	binDirectory       string
	environment        []string
	serverMajorVersion int
	hasTables          bool
}

// openClient inspects the server and locates a version of program that supports it.
func openClient(ctx context.Context, databaseURL, program string) (*client, error) {
	pool, err := postgres.Open(ctx, databaseURL)
	if err != nil {
		return nil, err
	}
	defer postgres.Close(pool)

	c := &client{environment: append(os.Environ(), encodeConnection(databaseURL, &pool.Config().ConnConfig.Config)...)}
	err = pool.QueryRow(ctx, "SELECT current_setting('server_version_num')::int / 10000, to_regclass($1) IS NOT NULL", schema.VersionTable).
		Scan(&c.serverMajorVersion, &c.hasTables)
	if err != nil {
		return nil, fmt.Errorf("inspect the database: %w", err)
	}
	c.binDirectory, err = pgbin.FindDirectory(ctx, pgbin.Search{
		Program: program, MajorVersion: c.serverMajorVersion, AllowNewer: true,
		Remedy: fmt.Sprintf("this server needs %s of PostgreSQL %d or newer; install its client programs, or set %s to their directory",
			program, c.serverMajorVersion, pgbin.EnvDirectory),
	})
	return c, err
}

// runProgram returns the program's standard error as the error if it fails.
func (c *client) runProgram(ctx context.Context, stdin io.Reader, stdout io.Writer, program string, args ...string) error {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, filepath.Join(c.binDirectory, program), args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.environment, stdin, stdout, &stderr
	err := cmd.Run()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case stderr.Len() == 0:
		return fmt.Errorf("%s: %w", program, err)
	}
	return programError(strings.TrimSpace(stderr.String()))
}

type programError string

func (e programError) Error() string { return string(e) }

// encodeConnection returns libpq's variables for a connection string that pgx has parsed
// into config. libpq would reject the string itself if it had a parameter such as pool_max_conns.
func encodeConnection(databaseURL string, config *pgconn.Config) []string {
	type address struct{ host, port string }
	addresses := []address{{config.Host, strconv.Itoa(int(config.Port))}}
	for _, fallback := range config.Fallbacks {
		addresses = append(addresses, address{fallback.Host, strconv.Itoa(int(fallback.Port))})
	}
	var hosts, ports []string
	for _, a := range slices.Compact(addresses) { // sslmode=prefer lists each one twice
		hosts, ports = append(hosts, a.host), append(ports, a.port)
	}
	environment := []string{
		"PGHOST=" + strings.Join(hosts, ","), "PGPORT=" + strings.Join(ports, ","),
		"PGUSER=" + config.User, "PGPASSWORD=" + config.Password, "PGDATABASE=" + cmp.Or(config.Database, config.User),
		fmt.Sprintf("PGCONNECT_TIMEOUT=%.0f", config.ConnectTimeout.Seconds()),
	}
	parameters := parseParameters(databaseURL)
	for name, variable := range map[string]string{
		"sslmode": "PGSSLMODE", "sslrootcert": "PGSSLROOTCERT", "sslcert": "PGSSLCERT", "sslkey": "PGSSLKEY",
		"sslsni": "PGSSLSNI", "sslnegotiation": "PGSSLNEGOTIATION", "channel_binding": "PGCHANNELBINDING", "require_auth": "PGREQUIREAUTH",
		"target_session_attrs": "PGTARGETSESSIONATTRS", "options": "PGOPTIONS", "service": "PGSERVICE", "servicefile": "PGSERVICEFILE",
	} {
		if parameters.Has(name) {
			environment = append(environment, variable+"="+parameters.Get(name))
		}
	}
	return environment
}

var (
	keywordValuePattern = regexp.MustCompile(`(\w+)\s*=\s*(?:'((?:\\.|[^'\\])*)'|((?:\\.|[^\s\\])*))`)
	escapePattern       = regexp.MustCompile(`\\(.)`)
)

// parseParameters returns the parameters of a valid URL or keyword/value connection string.
func parseParameters(databaseURL string) url.Values {
	if strings.HasPrefix(databaseURL, "postgres://") || strings.HasPrefix(databaseURL, "postgresql://") {
		_, query, _ := strings.Cut(databaseURL, "?")
		parameters, _ := url.ParseQuery(query)
		return parameters
	}
	parameters := url.Values{}
	for _, match := range keywordValuePattern.FindAllStringSubmatch(databaseURL, -1) {
		parameters.Set(match[1], escapePattern.ReplaceAllString(match[2]+match[3], "$1"))
	}
	return parameters
}
