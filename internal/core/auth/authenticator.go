package auth

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// recheckInterval is the interval between revocation checks of active requests.
const recheckInterval = time.Second

// Authenticator admits requests that carry a live token or session. It is safe for concurrent use.
type Authenticator struct {
	db queries.DBTX

	mu sync.Mutex
	// activeRequests holds the requests in progress. While there are any, watchRevocations runs.
	activeRequests map[*activeRequest]struct{}
	watching       bool
}

type activeRequest struct {
	credentialID int64
	cancel       context.CancelCauseFunc
}

// NewAuthenticator returns an Authenticator that queries db.
func NewAuthenticator(db queries.DBTX) *Authenticator {
	return &Authenticator{db: db, activeRequests: map[*activeRequest]struct{}{}}
}

// Authenticate identifies the caller by a bearer token or, without one, a session cookie.
// The context carries the [Principal], and ends with the cause [weirtype.ErrUnauthenticated]
// within recheckInterval of a revocation or expiry. Call finish when the request ends.
func (a *Authenticator) Authenticate(r *http.Request) (ctx context.Context, finish func(), err error) {
	kind, secret := kindSession, getSession(r)
	// Another scheme belongs to a reverse proxy.
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		kind, secret = kindToken, strings.TrimSpace(token)
	}
	caller, err := findPrincipal(r.Context(), a.db, kind, secret)
	if err != nil {
		return nil, nil, err
	}

	ctx, cancel := context.WithCancelCause(context.WithValue(r.Context(), principalKey{}, caller))
	request := &activeRequest{credentialID: caller.credentialID, cancel: cancel}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.activeRequests[request] = struct{}{}
	if !a.watching {
		a.watching = true
		go a.watchRevocations()
	}
	return ctx, func() {
		cancel(nil)
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.activeRequests, request)
	}, nil
}

// Recheck returns [weirtype.ErrUnauthenticated] if the caller's credential was revoked or expired since
// Authenticate. A request that has waited calls it before it returns data.
func (a *Authenticator) Recheck(ctx context.Context) error {
	live, err := a.listLiveIDs(ctx, []int64{GetPrincipal(ctx).credentialID})
	if err == nil && len(live) == 0 {
		return weirtype.ErrUnauthenticated
	}
	return err
}

// watchRevocations cancels the requests whose credential is revoked or expired, with one query per interval.
func (a *Authenticator) watchRevocations() {
	for {
		time.Sleep(recheckInterval)
		a.mu.Lock()
		requests := slices.Collect(maps.Keys(a.activeRequests))
		a.watching = len(requests) > 0
		a.mu.Unlock()
		if len(requests) == 0 {
			return
		}

		ids := make([]int64, len(requests))
		for i, request := range requests {
			ids[i] = request.credentialID
		}
		ctx, cancel := context.WithTimeout(context.Background(), 10*recheckInterval)
		live, err := a.listLiveIDs(ctx, ids)
		cancel()
		if err != nil {
			continue // the requests fail with the same error
		}
		for _, request := range requests {
			if !slices.Contains(live, request.credentialID) {
				request.cancel(weirtype.ErrUnauthenticated)
			}
		}
	}
}

func (a *Authenticator) listLiveIDs(ctx context.Context, ids []int64) ([]int64, error) {
	live, err := queries.New(a.db).ListLiveCredentialIDs(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("check for revocations: %w", err)
	}
	return live, nil
}
