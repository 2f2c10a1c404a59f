package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/auth"
)

// releaseTimeout bounds the release of claims that the caller must not receive.
const releaseTimeout = 10 * time.Second

func (a *routes) addClaims() {
	a.registerJSON(route{"claim", http.MethodPost, "/claims", weirtype.RoleScanner, "Lease digests to scan, waiting for some if asked to"}, a.claim)
	a.registerJSON(route{"complete", http.MethodPost, "/claims/complete", weirtype.RoleScanner, "End claims; safe to repeat"}, a.complete)
	a.registerJSON(route{"exchange", http.MethodPost, "/claims/exchange", weirtype.RoleScanner, "End claims and lease more, in one commit"}, a.exchange)
	a.registerJSON(route{"renew", http.MethodPost, "/claims/renew", weirtype.RoleScanner, "Extend live leases"}, newExtendHandler(a.Service.Renew))
	a.registerJSON(route{"reserve", http.MethodPost, "/claims/reserve", weirtype.RoleScanner, "Keep the right to complete claims later, without renewals"}, newExtendHandler(a.Service.Reserve))
	a.registerJSON(route{"scanner", http.MethodGet, "/claims/scanner", weirtype.RoleScanner, "Check a scanner's name, or learn the only one"}, a.getScanner)
	a.registerJSON(route{"outstanding", http.MethodGet, "/claims/outstanding", weirtype.RoleScanner, "Ask whether a scanner has work left"}, a.getRemainingWork)
	a.registerJSON(route{"probe", http.MethodPost, "/claims/probe", weirtype.RoleScanner, "Select a target on which to test a failing scanner"},
		func(ctx context.Context, in *body[weirtype.ProbeRequest]) (weirtype.Probe, error) {
			return a.Service.SelectProbe(ctx, in.Body)
		})
	a.registerJSON(route{"secret-env", http.MethodGet, "/claims/secret-env", weirtype.RoleScanner, "Name the variables to keep from a scanner's command"}, a.listSecretEnv)
}

func newClaimRequest(ctx context.Context, in weirtype.ClaimRequestBody) weirtype.ClaimRequest {
	in.Owner = cmp.Or(in.Owner, auth.GetPrincipal(ctx).Name)
	return in.ToRequest()
}

func (a *routes) claim(ctx context.Context, in *body[weirtype.ClaimRequestBody]) (weirtype.ClaimsBody, error) {
	req, startedAt := newClaimRequest(ctx, in.Body), time.Now()
	claim := a.Service.Claim
	if req.Wait > 0 {
		claim = a.longPoll
	}
	claims, err := claim(ctx, req)
	if len(claims) > 0 {
		a.Metrics.ObserveClaim(time.Since(startedAt), req.Wait > 0)
	}
	return weirtype.ClaimsBody{Claims: append([]weirtype.Claim{}, claims...)}, err
}

// longPoll waits for claims until shutdown. It returns none to a caller whose token was revoked
// during the wait.
func (a *routes) longPoll(ctx context.Context, req weirtype.ClaimRequest) ([]weirtype.Claim, error) {
	waitCtx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(a.serving, stop)()

	a.Metrics.LongPolls.Inc()
	claims, err := a.Service.Claim(waitCtx, req)
	a.Metrics.LongPolls.Dec()
	if err != nil && a.serving.Err() != nil {
		return nil, errShuttingDown
	}
	if len(claims) == 0 {
		return nil, err
	}
	if err := a.Authenticator.Recheck(ctx); err != nil {
		releaseCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
		defer cancel()
		_, releaseErr := a.Service.Complete(releaseCtx, weirtype.NewReleaseAcks(claims))
		return nil, cmp.Or(releaseErr, err)
	}
	return claims, nil
}

func (a *routes) complete(ctx context.Context, in *body[weirtype.CompleteBody]) (weirtype.ReceiptBody, error) {
	receipt, err := a.Service.Complete(ctx, weirtype.ConvertEach(in.Body.Claims, weirtype.AckBody.ToAck))
	return receipt.ToBody(), err
}

func (a *routes) exchange(ctx context.Context, in *body[weirtype.ExchangeBody]) (weirtype.ExchangedBody, error) {
	startedAt := time.Now()
	receipt, claims, err := a.Service.Exchange(ctx, weirtype.ConvertEach(in.Body.Claims, weirtype.AckBody.ToAck), newClaimRequest(ctx, in.Body.Next))
	if len(claims) > 0 {
		a.Metrics.ObserveClaim(time.Since(startedAt), false)
	}
	return weirtype.ExchangedBody{ReceiptBody: receipt.ToBody(), Claims: append([]weirtype.Claim{}, claims...)}, err
}

func newExtendHandler(extendLeases func(context.Context, []weirtype.Lease, time.Duration) (weirtype.Receipt, error)) func(context.Context, *body[weirtype.ExtendBody]) (weirtype.ReceiptBody, error) {
	return func(ctx context.Context, in *body[weirtype.ExtendBody]) (weirtype.ReceiptBody, error) {
		receipt, err := extendLeases(ctx, weirtype.ConvertEach(in.Body.Claims, func(claim weirtype.Claim) weirtype.Lease { return claim.Lease }), in.Body.Lease.Duration())
		return receipt.ToBody(), err
	}
}

// ScannerParameter is exported because huma reads only exported embedded structs.
type ScannerParameter struct {
	Scanner string `query:"scanner" doc:"Required when several scanners are configured."`
}

func (a *routes) getScanner(ctx context.Context, in *ScannerParameter) (weirtype.ScannerBody, error) {
	name, err := a.Service.Scanner(ctx, in.Scanner)
	return weirtype.ScannerBody{Scanner: name}, err
}

func (a *routes) getRemainingWork(ctx context.Context, in *struct {
	ScannerParameter
	Sources []string `query:"source,explode" doc:"Only these sources. It may be repeated."`
},
) (weirtype.RemainingWork, error) {
	return a.Service.GetRemainingWork(ctx, in.Scanner, in.Sources)
}

func (a *routes) listSecretEnv(ctx context.Context, _ *struct{}) (weirtype.SecretEnvBody, error) {
	names, err := a.Service.SecretEnv(ctx)
	return weirtype.SecretEnvBody{Names: names}, err
}
