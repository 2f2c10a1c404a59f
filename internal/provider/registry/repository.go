package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/weirq/weir/internal/provider"
)

const (
	maxIndexDepth   = 8
	maxImagesPerTag = 1000
	// maxEntriesPerTag bounds the entries of all indexes that are fetched for one tag, and so its requests.
	maxEntriesPerTag = 2 * maxImagesPerTag
	// maxManifestBytes is the size that the OCI distribution spec requires clients to support.
	maxManifestBytes  = 4 << 20
	maxManifestValues = 50_000
	// maxCachedImages bounds the memory of one listing. Above it, manifests are not cached.
	maxCachedImages = 100_000
)

// repository reads manifests for one listing, and caches them by digest.
type repository struct {
	client *client
	path   string
	known  map[string][]provider.Image
	// reads maps a digest to a func() ([]provider.Image, error) that runs once.
	reads            sync.Map
	cachedImageCount atomic.Int64
}

func newRepository(c *client, path string, known map[string][]provider.Image) *repository {
	return &repository{client: c, path: path, known: known}
}

func (r *repository) getScope() string { return "repository:" + r.path + ":pull" }

func (r *repository) sendRequest(ctx context.Context, method, path, accept string, decode func([]byte) error) (*reply, error) {
	return r.client.do(ctx, request{method: method, uri: "/v2/" + r.path + path, scope: r.getScope(), accept: accept, decode: decode})
}

func (r *repository) fetchManifest(ctx context.Context, reference string) (fetched *reply, body []byte, err error) {
	fetched, err = r.sendRequest(ctx, http.MethodGet, "/manifests/"+reference, acceptManifests, func(content []byte) error {
		if len(content) > maxManifestBytes {
			return newBadReplyFailure()
		}
		body = content
		return nil
	})
	return fetched, body, err
}

// resolve returns what a tag or digest points at. Its error is NotFound only if the
// reference itself is missing.
//
// HEAD goes first because it does not count as a pull. Only GET proves that a manifest
// is missing: a caching proxy can answer HEAD with 404 until it has fetched it.
func (r *repository) resolve(ctx context.Context, reference string) (digest string, images []provider.Image, err error) {
	var (
		hash v1.Hash
		body []byte
	)
	head, err := r.sendRequest(ctx, http.MethodHead, "/manifests/"+reference, acceptManifests, nil)
	if err == nil {
		hash = head.getDigest()
	} else if !isUnsupported(err) {
		return "", nil, err
	}
	described := head
	if hash == (v1.Hash{}) {
		if described, body, err = r.fetchManifest(ctx, reference); err != nil {
			return "", nil, err
		}
		hash = computeDigest("sha256", body)
	}
	if parseMediaType(described.header.Get("Content-Type")).IsSchema1() {
		// The digest of a signed manifest is not that of its bytes, so it cannot be verified.
		digest = cmp.Or(described.getDigest(), hash).String()
		return digest, []provider.Image{{Digest: digest, Skip: provider.SkipSchema1}}, nil
	}
	images, err = r.getImages(ctx, hash, body, traversal{entryCount: new(int)})
	if hasStatus(err, http.StatusNotFound) {
		err = newUnexpectedStatusFailure(http.StatusNotFound)
	}
	return hash.String(), images, err
}

// getDigest returns the reply's Docker-Content-Digest, or the zero Hash.
func (r *reply) getDigest() v1.Hash {
	hash, err := v1.NewHash(r.header.Get("Docker-Content-Digest"))
	if err != nil {
		return v1.Hash{}
	}
	return hash
}

// traversal is the position in the nested indexes of one tag.
type traversal struct {
	depth      int
	entryCount *int
}

// getImages returns the manifests behind a digest, of which there is at least one.
// body is the digest's manifest, or nil if it has not been fetched.
func (r *repository) getImages(ctx context.Context, digest v1.Hash, body []byte, at traversal) ([]provider.Image, error) {
	if images := r.known[digest.String()]; len(images) > 0 {
		return images, nil
	}
	read, _ := r.reads.LoadOrStore(digest, sync.OnceValues(func() ([]provider.Image, error) {
		images, err := r.readImages(ctx, digest, body, at)
		if r.cachedImageCount.Add(int64(max(len(images), 1))) > maxCachedImages {
			r.reads.Delete(digest)
		}
		return images, err
	}))
	return read.(func() ([]provider.Image, error))()
}

func (r *repository) readImages(ctx context.Context, digest v1.Hash, body []byte, at traversal) ([]provider.Image, error) {
	if body == nil {
		var err error
		if _, body, err = r.fetchManifest(ctx, digest.String()); err != nil {
			return nil, err
		}
	}
	if at.depth > maxIndexDepth || computeDigest(digest.Algorithm, body) != digest {
		return nil, newBadReplyFailure()
	}
	var m manifest
	if err := provider.DecodeReply(body, maxManifestValues, &m); err != nil {
		return nil, err
	}
	if skip := m.getSkipReason(); skip != "" {
		return []provider.Image{{Digest: digest.String(), Skip: skip}}, nil
	}
	if len(m.Manifests) > 0 {
		return r.flattenIndex(ctx, m.Manifests, at)
	}

	var config imageConfig
	_, err := r.sendRequest(ctx, http.MethodGet, "/blobs/"+m.Config.Digest.String(), "", func(content []byte) error {
		if json.Unmarshal(content, &config) != nil && m.declaresImage() {
			return newBadReplyFailure()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !m.declaresImage() && !config.describesImage() {
		return []provider.Image{{Digest: digest.String(), Skip: provider.SkipNotImage}}, nil
	}
	return []provider.Image{newImage(digest, config.OS, config.Architecture, config.Variant)}, nil
}

// flattenIndex fetches only the entries that the index does not describe.
func (r *repository) flattenIndex(ctx context.Context, entries []v1.Descriptor, at traversal) ([]provider.Image, error) {
	at.depth++
	if *at.entryCount += len(entries); *at.entryCount > maxEntriesPerTag {
		return nil, newBadReplyFailure()
	}
	var all []provider.Image
	for _, entry := range entries {
		image, described := describeEntry(entry)
		images := []provider.Image{image}
		if !described {
			var err error
			if images, err = r.getImages(ctx, entry.Digest, nil, at); err != nil {
				return nil, err
			}
		}
		for _, image := range images {
			if !slices.Contains(all, image) {
				all = append(all, image)
			}
		}
		if len(all) > maxImagesPerTag {
			return nil, newBadReplyFailure()
		}
	}
	return all, nil
}

// computeDigest returns the zero Hash for an unknown algorithm.
func computeDigest(algorithm string, content []byte) v1.Hash {
	hasher, err := v1.Hasher(algorithm)
	if err != nil {
		return v1.Hash{}
	}
	hasher.Write(content)
	return v1.Hash{Algorithm: algorithm, Hex: fmt.Sprintf("%x", hasher.Sum(nil))}
}
