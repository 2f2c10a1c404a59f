package service

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// authorizeScanner requires the scanner role and restricts *scanner and *sources to the
// caller's scope. Empty *sources become all of the scope's sources.
func (s *Service) authorizeScanner(ctx context.Context, scanner *string, sources *[]string) error {
	scope, err := s.authorizeScope(ctx, weirtype.RoleScanner)
	if len(*sources) == 0 {
		*sources = scope.Sources
	}
	for _, source := range *sources {
		err = cmp.Or(err, restrictName("source", &source, scope.Sources))
	}
	return cmp.Or(err, restrictName("scanner", scanner, scope.Scanners))
}

// authorizeLeases requires the scanner role, and rejects the whole batch if one lease is on a row outside the caller's scope.
func (s *Service) authorizeLeases[Item any](ctx context.Context, items []Item, getID func(Item) int64) error {
	scope, err := s.authorizeScope(ctx, weirtype.RoleScanner)
	if err != nil || !scope.IsLimited() {
		return err
	}
	return s.rejectOutsideScope(ctx, scope, weirtype.ConvertEach(items, getID))
}

// authorizeContent is authorizeLeases for the claim that submitted the content lease with that token.
func (s *Service) authorizeContent(ctx context.Context, digest, token string) error {
	scope, err := s.authorizeScope(ctx, weirtype.RoleScanner)
	if err != nil || !scope.IsLimited() {
		return err
	}
	id, err := s.queue.GetContentHolder(ctx, digest, token)
	if err != nil {
		return err
	}
	return s.rejectOutsideScope(ctx, scope, []int64{id})
}

func (s *Service) rejectOutsideScope(ctx context.Context, scope weirtype.Scope, ids []int64) error {
	isOutside, err := queries.New(s.pool).HasTargetOutsideScope(ctx, ids, scope.Scanners, scope.Sources)
	if err != nil {
		return fmt.Errorf("check the token's scope: %w", err)
	}
	if isOutside {
		return weirtype.Forbiddenf("a claim's scanner or source is outside the token's scope")
	}
	return nil
}

func getLeaseID(lease weirtype.Lease) int64 { return lease.ID }

func getAckID(ack weirtype.Ack) int64 { return ack.ID }
