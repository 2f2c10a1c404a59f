package webhook

import (
	"cmp"
	"encoding/json/v2"
	"strings"

	"github.com/weirq/weir/internal/provider"
)

// sender is one payload format.
type sender struct {
	name    string
	matches func(envelope) bool
	parse   func(e envelope, body []byte) ([]provider.Event, error)
}

// listSenders returns the formats. The first that matches parses a payload.
func listSenders() []sender {
	return []sender{
		{"distribution", func(e envelope) bool { return bool(e.Events) }, withPayload(parseDistribution)},
		{"harbor", func(e envelope) bool { return bool(e.EventData) || strings.HasPrefix(string(e.Type), "harbor.") }, withPayload(parseHarbor)},
		{"dockerhub", func(e envelope) bool { return bool(e.PushData) }, withPayload(parseDockerHub)},
		{"quay", func(e envelope) bool { return bool(e.DockerURL || e.Updated) }, withPayload(parseQuay)},
		{"github", isGitHub, withPayload(parseGitHub)},
		{"acr", func(e envelope) bool { return e.Action != "" && bool(e.Target || e.Timestamp) }, withPayload(parseACR)},
		{"ecr", func(e envelope) bool { return e.Source == "aws.ecr" }, withPayload(parseECR)},
		{"google", isGoogle, parseGoogle},
		{"zot", func(e envelope) bool { return strings.HasPrefix(getCloudEventType(e), "zotregistry.") }, parseZot},
		{"jfrog", func(e envelope) bool { return bool(e.Domain && e.EventType) }, withPayload(parseJFrog)},
	}
}

// withPayload adapts a parser that needs only the decoded body.
func withPayload[Payload any](parse func(Payload) []provider.Event) func(envelope, []byte) ([]provider.Event, error) {
	return func(_ envelope, body []byte) ([]provider.Event, error) {
		var payload Payload
		if err := json.Unmarshal(body, &payload); err != nil {
			return nil, err
		}
		return parse(payload), nil
	}
}

func selectAction(isPush, isDelete bool) provider.Action {
	switch {
	case isPush:
		return provider.ActionPush
	case isDelete:
		return provider.ActionDelete
	}
	return provider.ActionOther
}

// distributionEvent is also ACR's whole payload. A layer's push has no tag.
type distributionEvent struct {
	Action string `json:"action"`
	Target struct {
		Repository string `json:"repository"`
		Tag        string `json:"tag"`
		Digest     string `json:"digest"`
	} `json:"target"`
}

func parseACR(e distributionEvent) []provider.Event {
	return []provider.Event{{
		Action: selectAction(e.Action == "push", e.Action == "delete"), Repository: e.Target.Repository, Tag: e.Target.Tag, Digest: e.Target.Digest,
	}}
}

type distributionPayload struct {
	Events eventList[distributionEvent] `json:"events"`
}

func parseDistribution(p distributionPayload) (events []provider.Event) {
	for _, e := range p.Events {
		events = append(events, parseACR(e)...)
	}
	return events
}

// harborPayload has EventData in the default format, and Data in CloudEvents.
type harborPayload struct {
	Type      string      `json:"type"`
	EventData *harborData `json:"event_data"`
	Data      harborData  `json:"data"`
}

type harborData struct {
	Repository struct {
		FullName string `json:"repo_full_name"`
	} `json:"repository"`
	Resources eventList[struct {
		Tag    string `json:"tag"`
		Digest string `json:"digest"`
	}] `json:"resources"`
}

func parseHarbor(p harborPayload) (events []provider.Event) {
	action := selectAction(p.Type == "PUSH_ARTIFACT" || p.Type == "harbor.artifact.pushed", p.Type == "DELETE_ARTIFACT" || p.Type == "harbor.artifact.deleted")
	data := cmp.Or(p.EventData, &p.Data)
	for _, resource := range data.Resources {
		events = append(events, provider.Event{Action: action, Repository: data.Repository.FullName, Tag: resource.Tag, Digest: resource.Digest})
	}
	return events
}

type dockerHubPayload struct {
	PushData struct {
		Tag string `json:"tag"`
	} `json:"push_data"`
	Repository struct {
		Name string `json:"repo_name"`
	} `json:"repository"`
}

func parseDockerHub(p dockerHubPayload) []provider.Event {
	return []provider.Event{{Action: provider.ActionPush, Repository: p.Repository.Name, Tag: p.PushData.Tag}}
}

type quayPayload struct {
	Repository  string            `json:"repository"`
	UpdatedTags eventList[string] `json:"updated_tags"`
}

func parseQuay(p quayPayload) (events []provider.Event) {
	for _, tag := range p.UpdatedTags {
		events = append(events, provider.Event{Action: provider.ActionPush, Repository: p.Repository, Tag: tag})
	}
	return events
}

// isGitHub also matches GitHub's ping and its events about other things.
func isGitHub(e envelope) bool {
	return e.Action != "" && bool(e.Package || e.Registry) || bool(e.HookID) || e.header.Get("X-GitHub-Event") != ""
}

type gitHubPayload struct {
	Package         *gitHubPackage `json:"package"`
	RegistryPackage gitHubPackage  `json:"registry_package"`
}

type gitHubPackage struct {
	Name  string `json:"name"`
	Owner struct {
		Login string `json:"login"`
	} `json:"owner"`
	Version struct {
		Container struct {
			Tag struct {
				Name   string `json:"name"`
				Digest string `json:"digest"`
			} `json:"tag"`
		} `json:"container_metadata"`
	} `json:"package_version"`
}

// parseGitHub needs no action: published and updated both mean a push, and there is no other.
func parseGitHub(p gitHubPayload) []provider.Event {
	pkg := cmp.Or(p.Package, &p.RegistryPackage)
	tag := pkg.Version.Container.Tag
	return []provider.Event{{Action: selectAction(tag.Name != "", false), Repository: pkg.Owner.Login + "/" + pkg.Name, Tag: tag.Name, Digest: tag.Digest}}
}

type ecrPayload struct {
	Detail struct {
		Action     string `json:"action-type"`
		Result     string `json:"result"`
		Repository string `json:"repository-name"`
		Tag        string `json:"image-tag"`
		Digest     string `json:"image-digest"`
	} `json:"detail"`
}

func parseECR(p ecrPayload) []provider.Event {
	d := p.Detail
	if d.Result != "SUCCESS" {
		return nil
	}
	return []provider.Event{{Action: selectAction(d.Action == "PUSH", d.Action == "DELETE"), Repository: d.Repository, Tag: d.Tag, Digest: d.Digest}}
}

// pubSubMessage is a Pub/Sub push message, whose Data is base64 in the JSON.
type pubSubMessage struct {
	Data []byte `json:"data"`
}

// googlePayload has whole references in Tag and Digest. Either may be empty.
type googlePayload struct {
	Action string `json:"action"`
	Tag    string `json:"tag"`
	Digest string `json:"digest"`
}

func isGoogle(e envelope) bool {
	return bool(e.Message && e.Subscription) || e.Action == "INSERT" || e.Action == "DELETE"
}

// parseGoogle reads a Pub/Sub push, with or without payload unwrapping.
func parseGoogle(e envelope, body []byte) ([]provider.Event, error) {
	if e.Message {
		var wrapper struct {
			Message pubSubMessage `json:"message"`
		}
		if err := json.Unmarshal(body, &wrapper); err != nil {
			return nil, err
		}
		body = wrapper.Message.Data
	}
	return withPayload(func(p googlePayload) []provider.Event {
		_, tagged, _ := strings.Cut(p.Tag, "/")
		_, digested, _ := strings.Cut(p.Digest, "/")
		tagPath, tag, _ := strings.Cut(tagged, ":")
		digestPath, digest, _ := strings.Cut(digested, "@")
		return []provider.Event{{Action: selectAction(p.Action == "INSERT", p.Action == "DELETE"), Repository: cmp.Or(tagPath, digestPath), Tag: tag, Digest: digest}}
	})(e, body)
}

// getCloudEventType reads the header of the binary mode, or else the member of the structured mode.
func getCloudEventType(e envelope) string { return cmp.Or(e.header.Get("Ce-Type"), string(e.Type)) }

type zotData struct {
	Name string `json:"name"`
	// Reference is a tag or a digest.
	Reference string `json:"reference"`
	Digest    string `json:"digest"`
}

type zotPayload struct {
	zotData
	Data *zotData `json:"data"`
}

func parseZot(e envelope, body []byte) ([]provider.Event, error) {
	eventType := getCloudEventType(e)
	action := selectAction(eventType == "zotregistry.image.updated", eventType == "zotregistry.image.deleted")
	return withPayload(func(p zotPayload) []provider.Event {
		data := cmp.Or(p.Data, &p.zotData)
		return []provider.Event{{Action: action, Repository: data.Name, Tag: data.Reference, Digest: data.Digest}}
	})(e, body)
}

type jfrogPayload struct {
	Domain    string `json:"domain"`
	EventType string `json:"event_type"`
	Data      struct {
		RepoKey   string `json:"repo_key"`
		ImageName string `json:"image_name"`
		Tag       string `json:"tag"`
		SHA256    string `json:"sha256"`
	} `json:"data"`
}

func parseJFrog(p jfrogPayload) []provider.Event {
	if p.Domain != "docker" {
		return nil
	}
	return []provider.Event{{
		Action:         selectAction(p.EventType == "pushed", p.EventType == "deleted"),
		OptionalPrefix: p.Data.RepoKey, Repository: p.Data.ImageName, Tag: p.Data.Tag, Digest: "sha256:" + p.Data.SHA256,
	}}
}
