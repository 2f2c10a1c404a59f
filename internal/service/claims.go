package service

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/configstore"
)

// releaseTimeout bounds the release of claims that the caller must not receive.
const releaseTimeout = 10 * time.Second

type claimBackend interface {
	Scanner(ctx context.Context, name string) (string, error)
	SecretEnv(ctx context.Context) ([]string, error)
	GetRemainingWork(ctx context.Context, scanner string, sources []string) (weirtype.RemainingWork, error)
	SelectProbe(ctx context.Context, request weirtype.ProbeRequest) (weirtype.Probe, error)
	Claim(ctx context.Context, request weirtype.ClaimRequest) ([]weirtype.Claim, error)
	Exchange(ctx context.Context, acks []weirtype.Ack, request weirtype.ClaimRequest) (weirtype.Receipt, []weirtype.Claim, error)
	Complete(ctx context.Context, acks []weirtype.Ack) (weirtype.Receipt, error)
	Renew(ctx context.Context, leases []weirtype.Lease, duration time.Duration) (weirtype.Receipt, error)
	Reserve(ctx context.Context, leases []weirtype.Lease, duration time.Duration) (weirtype.Receipt, error)
	AcquireContents(ctx context.Context, requests []weirtype.ContentRequest) ([]weirtype.Content, error)
	SubmitContent(ctx context.Context, claim weirtype.Lease, ttl time.Duration) error
	IngestContent(ctx context.Context, digest, token string, result json.RawMessage) error
}

// Scanner returns name if it is a configured scanner or, for an empty name, the only configured scanner.
func (s *Service) Scanner(ctx context.Context, name string) (string, error) {
	if err := s.authorizeScanner(ctx, &name, new([]string)); err != nil {
		return "", err
	}
	return s.queue.Scanner(ctx, name)
}

// SecretEnv returns the names of the environment variables that hold secrets of the published config.
func (s *Service) SecretEnv(ctx context.Context) ([]string, error) {
	if _, err := s.authorizeScope(ctx, weirtype.RoleScanner); err != nil {
		return nil, err
	}
	return configstore.SecretEnv(ctx, s.pool)
}

// GetRemainingWork reports whether a drain for scanner must continue, and what is deferred.
func (s *Service) GetRemainingWork(ctx context.Context, scanner string, sources []string) (weirtype.RemainingWork, error) {
	if err := s.authorizeScanner(ctx, &scanner, &sources); err != nil {
		return weirtype.RemainingWork{}, err
	}
	return s.queue.GetRemainingWork(ctx, scanner, sources)
}

// SelectProbe returns a target on which a circuit breaker can test a scanner.
func (s *Service) SelectProbe(ctx context.Context, request weirtype.ProbeRequest) (weirtype.Probe, error) {
	if err := s.authorizeScanner(ctx, &request.Scanner, &request.Sources); err != nil {
		return weirtype.Probe{}, err
	}
	if err := s.queue.CheckSourceKinds(ctx, request.Sources, nil); err != nil {
		return weirtype.Probe{}, err
	}
	return s.queue.SelectProbe(ctx, request)
}

// Claim leases due digests.
func (s *Service) Claim(ctx context.Context, request weirtype.ClaimRequest) ([]weirtype.Claim, error) {
	return s.leaseDigests(ctx, request, func(request weirtype.ClaimRequest) ([]weirtype.Claim, error) {
		return s.queue.Claim(ctx, request)
	})
}

// Exchange completes claims and leases more in one commit.
func (s *Service) Exchange(ctx context.Context, acks []weirtype.Ack, request weirtype.ClaimRequest) (receipt weirtype.Receipt, claims []weirtype.Claim, err error) {
	if err := s.authorizeLeases(ctx, acks, getAckID); err != nil {
		return receipt, nil, err
	}
	claims, err = s.leaseDigests(ctx, request, func(request weirtype.ClaimRequest) (claims []weirtype.Claim, err error) {
		receipt, claims, err = s.queue.Exchange(ctx, acks, request)
		return claims, err
	})
	return receipt, claims, err
}

// leaseDigests checks request and calls claim. It releases the claims if a source of
// the other kind started running in the meantime.
func (s *Service) leaseDigests(ctx context.Context, request weirtype.ClaimRequest, claim func(weirtype.ClaimRequest) ([]weirtype.Claim, error)) ([]weirtype.Claim, error) {
	if err := s.authorizeScanner(ctx, &request.Scanner, &request.Sources); err != nil {
		return nil, err
	}
	if err := s.queue.CheckSourceKinds(ctx, request.Sources, nil); err != nil {
		return nil, err
	}
	claims, err := claim(request)
	if len(claims) == 0 {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if err := s.queue.CheckSourceKinds(ctx, request.Sources, claims); err != nil {
		_, releaseErr := s.queue.Complete(ctx, weirtype.NewReleaseAcks(claims))
		return nil, cmp.Or(releaseErr, err)
	}
	return claims, nil
}

// Complete ends claims or reservations.
func (s *Service) Complete(ctx context.Context, acks []weirtype.Ack) (weirtype.Receipt, error) {
	if err := s.authorizeLeases(ctx, acks, getAckID); err != nil {
		return weirtype.Receipt{}, err
	}
	return s.queue.Complete(ctx, acks)
}

// Renew makes live leases expire after duration.
func (s *Service) Renew(ctx context.Context, leases []weirtype.Lease, duration time.Duration) (weirtype.Receipt, error) {
	if err := s.authorizeLeases(ctx, leases, getLeaseID); err != nil {
		return weirtype.Receipt{}, err
	}
	return s.queue.Renew(ctx, leases, duration)
}

// Reserve keeps the right to complete leases for duration, without renewals.
func (s *Service) Reserve(ctx context.Context, leases []weirtype.Lease, duration time.Duration) (weirtype.Receipt, error) {
	if err := s.authorizeLeases(ctx, leases, getLeaseID); err != nil {
		return weirtype.Receipt{}, err
	}
	return s.queue.Reserve(ctx, leases, duration)
}

// AcquireContents requests content leases and answers each request in order.
func (s *Service) AcquireContents(ctx context.Context, requests []weirtype.ContentRequest) ([]weirtype.Content, error) {
	if err := s.authorizeLeases(ctx, requests, func(request weirtype.ContentRequest) int64 { return request.ID }); err != nil {
		return nil, err
	}
	return s.queue.AcquireContents(ctx, requests)
}

// SubmitContent makes a claim's content lease outlive the claim by up to ttl.
func (s *Service) SubmitContent(ctx context.Context, claim weirtype.Lease, ttl time.Duration) error {
	if err := s.authorizeLeases(ctx, []weirtype.Lease{claim}, getLeaseID); err != nil {
		return err
	}
	return s.queue.SubmitContent(ctx, claim, ttl)
}

// IngestContent stores the result of submitted content.
func (s *Service) IngestContent(ctx context.Context, digest, token string, result json.RawMessage) error {
	if err := s.authorizeContent(ctx, digest, token); err != nil {
		return err
	}
	return s.queue.IngestContent(ctx, digest, token, result)
}
