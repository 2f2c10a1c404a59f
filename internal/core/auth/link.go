package auth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

const (
	// LoginPath is the login page.
	LoginPath = "/login"
	// LinkParameter is the query parameter that holds a link's secret.
	LinkParameter = "code"
)

// SetServerURL makes serverURL the default of [CreateLink].
func SetServerURL(ctx context.Context, db queries.DBTX, serverURL string) error {
	if err := queries.New(db).SetServerURL(ctx, serverURL); err != nil {
		return fmt.Errorf("record the server's URL: %w", err)
	}
	return nil
}

// CreateLink returns a URL that logs one browser in, once. It is on serverURL or,
// if that is empty, on the URL from [SetServerURL]. Revoking a token revokes the links that it created.
func CreateLink(ctx context.Context, db queries.DBTX, serverURL string, role weirtype.Role, name string) (_ string, err error) {
	if !role.Covers(weirtype.RoleViewer) {
		return "", weirtype.Invalidf("the role of a login link must be viewer, auditor or operator, got %.100q", role)
	}
	if err := weirtype.CheckText("name", name, maxNameBytes); err != nil {
		return "", err
	}
	creator := GetPrincipal(ctx)
	if _, creatorName, ok := strings.Cut(creator.Name, ":"); ok {
		name = fmt.Sprintf("%s (%s)", creatorName, name) // the audit trail must not rely on a name that the caller chose
	}
	if serverURL == "" {
		if serverURL, err = queries.New(db).ServerURL(ctx); errors.Is(err, pgx.ErrNoRows) {
			return "", weirtype.Invalidf("no `weir serve` has run on this database yet; start one, or give its URL")
		} else if err != nil {
			return "", fmt.Errorf("read the server's URL: %w", err)
		}
	}
	server, err := url.Parse(serverURL)
	if err != nil || (server.Scheme != "http" && server.Scheme != "https") || server.Host == "" {
		return "", weirtype.Invalidf("the server's URL is %q; it looks like https://weir.example.com:8080", serverURL)
	}
	if err := pruneLogins(ctx, db); err != nil {
		return "", err
	}
	issued, err := createCredential(ctx, db, queries.CreateCredentialParams{
		Kind: kindLink, Role: string(role), Name: name, Lifetime: weirtype.LoginLinkLifetime, TokenID: creator.tokenID,
	})
	if err != nil {
		return "", err
	}
	link := url.URL{Scheme: server.Scheme, Host: server.Host, Path: LoginPath, RawQuery: LinkParameter + "=" + issued.Secret}
	return link.String(), nil
}
