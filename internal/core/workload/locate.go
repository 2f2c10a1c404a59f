package workload

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/core/enqueue"
	"github.com/weirq/weir/queries"
)

// image is a row of weir.cluster_images.
type image struct {
	target, source, repository, tag, digest string
	// problem is set if source is empty.
	problem weirtype.GapReason
}

func newImage(reference ref.Ref, source string) image {
	i := image{target: reference.String(), source: source, repository: reference.Name(), tag: reference.Tag(), digest: reference.Digest()}
	if source == "" {
		i.problem = weirtype.GapNoSource
	}
	return i
}

// importedRepository matches the name that containerd generates for an image loaded from an archive.
var importedRepository = regexp.MustCompile(`^docker\.io/library/import-\d{4}-\d\d-\d\d$`)

// parseImage returns the references under which a registry may serve a running image,
// most reliable first. If there are several, they have a digest. isLocal means that
// the container runs an image with no registry digest, which the spec's tag may not name.
func parseImage(running weirtype.RunningImage) (references []ref.Ref, isLocal bool) {
	spec, specErr := ref.Parse(strings.TrimPrefix(running.Image, "docker-pullable://"))
	// A bare ID, with or without docker://, is the digest of a local config and does not parse.
	status, statusErr := ref.Parse(strings.TrimPrefix(running.ImageID, "docker-pullable://"))
	if statusErr == nil && status.Digest() != "" && !importedRepository.MatchString(status.Name()) {
		references = append(references, status)
		// A runtime reports the first name under which the node pulled the content.
		if alias, err := ref.Parse(spec.Name() + "@" + status.Digest()); specErr == nil && err == nil && alias != status {
			references = append(references, alias)
		}
		return references, false
	}
	if specErr == nil && spec.Tag() == "" && spec.Digest() == "" {
		spec, specErr = ref.Parse(spec.Name() + ":latest")
	}
	if specErr != nil {
		return nil, false
	}
	return []ref.Ref{spec}, running.ImageID != "" && spec.Digest() == ""
}

// locateImages returns the source and target of each running image, in order.
func locateImages(ctx context.Context, pool *pgxpool.Pool, running []weirtype.RunningImage) ([]image, error) {
	selector, err := enqueue.LoadSourceSelector(ctx, pool)
	if err != nil {
		return nil, err
	}
	var repositories, digests []string
	images, candidates := make([]image, len(running)), make([][]image, len(running))
	for i, r := range running {
		references, isLocal := parseImage(r)
		if len(references) == 0 {
			images[i] = image{target: sanitizeText(cmp.Or(r.Image, r.ImageID)), problem: weirtype.GapUnsupported}
			continue
		}
		images[i] = newImage(references[0], selector.SelectSource(references[0]))
		if isLocal && images[i].source != "" {
			images[i].source, images[i].problem = "", weirtype.GapUnsupported
		}
		if images[i].digest == "" {
			continue
		}
		for _, reference := range references {
			candidates[i] = append(candidates[i], newImage(reference, selector.SelectSource(reference)))
			repositories, digests = append(repositories, reference.Name()), append(digests, reference.Digest())
		}
	}

	var locations []queries.LocateDigestsRow
	err = postgres.RunReadOnlyTx(ctx, pool, func(db *queries.Queries) (err error) {
		locations, err = db.LocateDigests(ctx, repositories, digests, selector.ListEnabledSources())
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("look up the running digests: %w", err)
	}
	for i := range images {
		if count := len(candidates[i]); count > 0 {
			images[i], locations = selectCandidate(candidates[i], locations[:count]), locations[count:]
		}
	}
	return images, nil
}

// selectCandidate chooses where to scan a digest, given each candidate's location. In order:
// a named repository that is known to have it, one that has not returned not_found, any repository
// in which a tag refers to it, and a named repository that has a source.
func selectCandidate(candidates []image, locations []queries.LocateDigestsRow) image {
	for i, c := range candidates {
		if source := locations[i].KnownSource; source != "" {
			return image{target: c.target, source: source, repository: c.repository, digest: c.digest}
		}
	}
	for i, c := range candidates {
		if c.source != "" && !locations[i].IsMissing {
			return c
		}
	}
	if other, digest := locations[0], candidates[0].digest; other.OtherSource != "" {
		return image{target: other.OtherRepository + "@" + digest, source: other.OtherSource, repository: other.OtherRepository, digest: digest}
	}
	return candidates[max(0, slices.IndexFunc(candidates, func(c image) bool { return c.source != "" }))]
}
