package weirtype

import (
	"regexp"
	"strings"
	"time"
)

const (
	// DefaultOverdueAfter is the [WorkloadSync.OverdueAfterSeconds] when that field is 0.
	DefaultOverdueAfter = 2 * time.Hour
	// MaxWorkloadSyncBytes bounds a [WorkloadSync] as JSON.
	MaxWorkloadSyncBytes = 64 << 20
	// WorkloadPriority is the priority of a running image. A waiting gate's is higher.
	WorkloadPriority = 98

	maxOverdueAfter = 366 * 24 * time.Hour
)

// The gap reasons of [CoverageFilter.Deployed].
const (
	GapNoSource    GapReason = "no_source"
	GapSyncOverdue GapReason = "sync_overdue"
)

// WorkloadOwner is the object that owns a pod, such as a Deployment, or the pod itself.
type WorkloadOwner struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
}

// Workload is an owner of pods in a cluster. For a list of references it has only the cluster.
type Workload struct {
	Cluster string `json:"cluster"`
	WorkloadOwner
}

// String returns cluster/namespace/kind/name, or the cluster alone.
func (w Workload) String() string {
	return strings.TrimRight(strings.Join([]string{w.Cluster, w.Namespace, w.Kind, w.Name}, "/"), "/")
}

// RunningImage is one image of a cluster.
type RunningImage struct {
	Image   string          `json:"image" doc:"The reference in the pod's spec. Without a tag or digest, the tag is latest."`
	ImageID string          `json:"image_id,omitempty" doc:"The imageID of the container's status, in any runtime's form. Empty until the container is created."`
	Owners  []WorkloadOwner `json:"owners,omitempty"`
}

// WorkloadSync is the whole set of a cluster's images.
type WorkloadSync struct {
	Cluster             string         `json:"cluster"`
	Images              []RunningImage `json:"images" doc:"At least one. They replace the cluster's previous set."`
	OverdueAfterSeconds Seconds        `json:"overdue_after_seconds,omitempty" doc:"Without another sync in this time, the cluster is a sync_overdue gap. 7200 by default."`
}

var clusterNamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,252}$`)

// CheckClusterName returns an *InvalidError unless name can name a cluster, as a kubectl context's name can.
func CheckClusterName(name string) error {
	if !clusterNamePattern.MatchString(name) {
		return Invalidf("invalid cluster name %.100q; expected up to 253 letters, digits and . _ - : / @, starting with a letter or digit", name)
	}
	return nil
}

// Validate returns an *InvalidError if the sync is invalid.
func (s WorkloadSync) Validate() error {
	err := CheckClusterName(s.Cluster)
	switch {
	case err != nil:
		return err
	case len(s.Images) == 0:
		return Invalidf("the input has no running image; to delete a cluster's set, run `weir workloads remove --cluster %s`", s.Cluster)
	case s.OverdueAfterSeconds < 0 || s.OverdueAfterSeconds > ToSeconds(maxOverdueAfter):
		return Invalidf("the time after which a sync is overdue must be positive and at most 366 days, got %v seconds", s.OverdueAfterSeconds)
	}
	for i, image := range s.Images {
		if image.Image == "" && image.ImageID == "" {
			return Invalidf("image %d has neither image nor image_id", i+1)
		}
	}
	return nil
}

// WorkloadSyncResult counts what a sync stored.
type WorkloadSyncResult struct {
	Cluster       string `json:"cluster"`
	WorkloadCount int64  `json:"workloads"`
	ImageCount    int64  `json:"images"`
	// UnscannableCount is the images that have no source or no registry digest. Each is a coverage gap.
	UnscannableCount int64 `json:"unscannable"`
}

// Cluster is the state of a cluster's set.
type Cluster struct {
	Name             string    `json:"name"`
	SyncedAt         time.Time `json:"synced_at"`
	OverdueAt        time.Time `json:"overdue_at"`
	Overdue          bool      `json:"overdue"`
	ImageCount       int64     `json:"images"`
	UnscannableCount int64     `json:"unscannable"`
}

// WorkloadFilter selects workloads. The zero value selects all.
type WorkloadFilter struct {
	Cluster   string `query:"cluster"`
	Namespace string `query:"namespace"`
}

// WorkloadImage is one image of one workload.
type WorkloadImage struct {
	ID int64 `json:"id,string"`
	Workload
	// Image is the reference in the pod's spec.
	Image string `json:"image"`
	// Target is what Weir scans: REPOSITORY@DIGEST or, until the digest is known, REPOSITORY:TAG.
	Target string `json:"target"`
	Digest string `json:"digest"`
	// Source is empty if the image cannot be scanned. Gap is then the reason.
	Source string    `json:"source"`
	Gap    GapReason `json:"gap,omitempty"`
}
