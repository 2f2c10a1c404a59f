package podlist

import (
	"slices"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// pod is the subset of a core/v1 Pod that is decoded. It also holds a list's kind and metadata.
type pod struct {
	Kind     string `json:"kind" yaml:"kind"`
	Metadata struct {
		Name      string `json:"name" yaml:"name"`
		Namespace string `json:"namespace" yaml:"namespace"`
		Continue  string `json:"continue" yaml:"continue"`
		Labels    struct {
			TemplateHash string `json:"pod-template-hash" yaml:"pod-template-hash"`
		} `json:"labels" yaml:"labels"`
		OwnerReferences []ownerReference `json:"ownerReferences" yaml:"ownerReferences"`
	} `json:"metadata" yaml:"metadata"`
	Spec struct {
		Containers          []container `json:"containers" yaml:"containers"`
		InitContainers      []container `json:"initContainers" yaml:"initContainers"`
		EphemeralContainers []container `json:"ephemeralContainers" yaml:"ephemeralContainers"`
	} `json:"spec" yaml:"spec"`
	Status struct {
		Phase                      string      `json:"phase" yaml:"phase"`
		ContainerStatuses          []container `json:"containerStatuses" yaml:"containerStatuses"`
		InitContainerStatuses      []container `json:"initContainerStatuses" yaml:"initContainerStatuses"`
		EphemeralContainerStatuses []container `json:"ephemeralContainerStatuses" yaml:"ephemeralContainerStatuses"`
	} `json:"status" yaml:"status"`
}

type ownerReference struct {
	Kind       string `json:"kind" yaml:"kind"`
	Name       string `json:"name" yaml:"name"`
	Controller bool   `json:"controller" yaml:"controller"`
}

// container is an entry of the spec or of the status. Names are unique within a pod.
type container struct {
	Name    string `json:"name" yaml:"name"`
	Image   string `json:"image" yaml:"image"`
	ImageID string `json:"imageID" yaml:"imageID"`
}

// listImages joins the spec's containers to their statuses.
func (p *pod) listImages() (keys []imageKey) {
	statuses := slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses, p.Status.EphemeralContainerStatuses)
	for _, spec := range slices.Concat(p.Spec.Containers, p.Spec.InitContainers, p.Spec.EphemeralContainers) {
		key := imageKey{image: spec.Image}
		if i := slices.IndexFunc(statuses, func(status container) bool { return status.Name == spec.Name }); i >= 0 {
			key.imageID = statuses[i].ImageID
			statuses = slices.Delete(statuses, i, i+1)
		}
		keys = append(keys, key)
	}
	for _, status := range statuses {
		keys = append(keys, imageKey{status.Image, status.ImageID})
	}
	return keys
}

// getOwner returns the pod's controller, or the pod itself. A Deployment names each
// ReplicaSet after itself and the template's hash.
func (p *pod) getOwner() weirtype.WorkloadOwner {
	owner := weirtype.WorkloadOwner{Namespace: p.Metadata.Namespace, Kind: "Pod", Name: p.Metadata.Name}
	for i, reference := range p.Metadata.OwnerReferences {
		if (i == 0 || reference.Controller) && reference.Kind != "Node" { // A node owns its static pods.
			owner.Kind, owner.Name = reference.Kind, reference.Name
		}
	}
	if name, found := strings.CutSuffix(owner.Name, "-"+p.Metadata.Labels.TemplateHash); found && owner.Kind == "ReplicaSet" {
		owner.Kind, owner.Name = "Deployment", name
	}
	return owner
}
