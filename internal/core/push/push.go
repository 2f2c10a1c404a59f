// Package push admits a registry's push and delete events. An event is only a hint: it
// requeues an anchor, and the resolver asks the registry at the source's own url.
//
// A push gets a tag anchor with a raised priority (weir.pushed_tags). A delete requeues
// the repository's anchor.
package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/queries"
)

// ErrSourceGone means that the source was renamed or removed after the caller read its settings.
var ErrSourceGone = errors.New("the source is no longer configured")

// target is a valid event's repository, with its host, and tag.
type target struct {
	repository, tag string
	isDelete        bool
}

// Admit commits a notification's anchors and counts in one transaction.
func Admit(ctx context.Context, pool *pgxpool.Pool, source config.Source, notification provider.Notification) (weirtype.WebhookReceipt, error) {
	counts := map[weirtype.WebhookOutcome]int64{}
	knownRepositories, err := listKnownRepositories(ctx, pool, source, notification.Events)
	if err != nil {
		return weirtype.WebhookReceipt{}, fmt.Errorf("look up the events' repositories: %w", err)
	}
	digests := map[target]string{}
	for _, event := range notification.Events {
		key, digest, ok := parseEvent(source.RegistryHost(), selectPath(source, event, knownRepositories), event)
		if !ok {
			counts[weirtype.WebhookIgnored]++
			continue
		}
		if _, isRepeat := digests[key]; isRepeat {
			counts[weirtype.WebhookRepeated]++
		}
		digests[key] = digest
	}

	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		outcomes, err := queries.New(tx).AdmitRegistryEvents(ctx, newAdmitParams(source, digests))
		if err != nil {
			return err
		}
		for _, outcome := range outcomes {
			counts[weirtype.WebhookOutcome(outcome)]++
		}
		return addCounts(ctx, tx, source.Name, notification.Sender, counts)
	})
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == pgerrcode.NoDataFound {
		return weirtype.WebhookReceipt{}, ErrSourceGone
	} else if err != nil {
		return weirtype.WebhookReceipt{}, fmt.Errorf("admit registry events: %w", err)
	}
	return weirtype.WebhookReceipt{Sender: notification.Sender, Events: counts}, nil
}

// parseEvent returns false for an event that is neither a push to a valid tag nor a
// delete in a valid repository. It drops an invalid digest.
func parseEvent(host, path string, event provider.Event) (key target, digest string, ok bool) {
	repository, err := ref.Parse(host + "/" + path)
	if err != nil || !ref.IsRepository(path) || event.Action == provider.ActionOther {
		return target{}, "", false
	}
	key = target{repository: repository.Name(), isDelete: event.Action == provider.ActionDelete}
	if ref.IsTag(event.Tag) && len(key.repository)+len(":"+event.Tag) <= ref.MaxTargetBytes {
		key.tag = event.Tag
	}
	if image, err := ref.Parse(key.repository + "@" + event.Digest); err == nil {
		digest = image.Digest()
	}
	return key, digest, key.isDelete || key.tag != ""
}

// listPaths returns the paths that an event's repository may have, the most probable first.
func listPaths(event provider.Event) []string {
	path := strings.ToLower(event.Repository)
	if event.OptionalPrefix == "" {
		return []string{path}
	}
	return []string{strings.ToLower(event.OptionalPrefix) + "/" + path, path}
}

// listKnownRepositories returns, sorted, the repositories of ambiguous events that have an anchor.
func listKnownRepositories(ctx context.Context, db queries.DBTX, source config.Source, events []provider.Event) ([]string, error) {
	var candidates []string
	for _, event := range events {
		for _, path := range listPaths(event) {
			if event.OptionalPrefix != "" && ref.IsRepository(path) {
				candidates = append(candidates, source.RegistryHost()+"/"+path)
			}
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	known, err := queries.New(db).ListKnownRepositories(ctx, candidates, source.Name)
	slices.Sort(known)
	return known, err
}

// selectPath prefers a path that has an anchor, then one that a query matches.
func selectPath(source config.Source, event provider.Event, knownRepositories []string) string {
	paths := listPaths(event)
	if len(paths) == 1 {
		return paths[0]
	}
	for _, path := range paths {
		if _, isKnown := slices.BinarySearch(knownRepositories, source.RegistryHost()+"/"+path); isKnown {
			return path
		}
	}
	return paths[max(0, slices.IndexFunc(paths, func(path string) bool { return source.FindQuery(path) != "" }))]
}

// newAdmitParams sorts by repository, the order in which discovery inserts anchors too.
func newAdmitParams(source config.Source, digests map[target]string) queries.AdmitRegistryEventsParams {
	params := queries.AdmitRegistryEventsParams{Source: source.Name}
	selection := provider.NewSelection(source.Resolver)
	for _, key := range slices.SortedFunc(maps.Keys(digests), func(a, b target) int {
		return cmp.Or(strings.Compare(a.repository, b.repository), strings.Compare(a.tag, b.tag))
	}) {
		_, path, _ := strings.Cut(key.repository, "/")
		params.Repositories = append(params.Repositories, key.repository)
		params.Tags = append(params.Tags, key.tag)
		params.Digests = append(params.Digests, digests[key])
		params.AreDeletes = append(params.AreDeletes, key.isDelete)
		params.Queries = append(params.Queries, source.FindQuery(path))
		params.AreFiltered = append(params.AreFiltered, selection.ClassifyTag(key.tag).Skip != "")
	}
	return params
}
