package webhook_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/provider"
	"github.com/weirq/weir/internal/server/webhook"
)

const (
	sampleHex    = "00000000000000000000000000000000000000000000000000000000000000ab"
	sampleDigest = "sha256:" + sampleHex
)

// sample is a payload about team/app:v1, with HOST and DIGEST as placeholders.
type sample struct {
	sender string
	action provider.Action
	body   string
	ceType string
}

func (s sample) format(host, digest string) string {
	replacer := strings.NewReplacer("HOST", host, "DIGEST", digest, "HEX", strings.TrimPrefix(digest, "sha256:"))
	body := replacer.Replace(s.body)
	if data, isWrapped := strings.CutPrefix(body, "pubsub:"); isWrapped {
		return fmt.Sprintf(`{"message":{"data":%q,"messageId":"1"},"subscription":"projects/p/subscriptions/s"}`, base64.StdEncoding.EncodeToString([]byte(data)))
	} else if data, isForm := strings.CutPrefix(body, "form:"); isForm {
		return "payload=" + url.QueryEscape(data)
	}
	return body
}

func listSamples() []sample {
	const (
		push, remove, other = provider.ActionPush, provider.ActionDelete, provider.ActionOther

		target = `"target":{"mediaType":"application/vnd.oci.image.index.v1+json","repository":"team/app","tag":"v1","digest":"DIGEST","url":"http://HOST/v2/x"},"request":{"host":"HOST"}`
		harbor = `{"resources":[{"digest":"DIGEST","tag":"v1","resource_url":"HOST/team/app:v1"}],"repository":{"name":"app","repo_full_name":"team/app"}}`
		github = `{"name":"app","owner":{"login":"Team"},"package_version":{"package_url":"HOST/Team/app:","container_metadata":{"tag":{"name":"v1","digest":"DIGEST"}}}}`
		ecr    = `{"source":"aws.ecr","detail-type":"ECR Image Action","detail":{"repository-name":"team/app","image-tag":"v1","image-digest":"DIGEST",`
		google = `"digest":"HOST/team/app@DIGEST","tag":"HOST/team/app:v1"}`
		zot    = `{"name":"team/app","reference":"v1","digest":"DIGEST","manifest":"{}"}`
		jfrog  = `"data":{"repo_key":"docker-local","image_name":"team/app","tag":"v1","sha256":"HEX"},"jpd_origin":"http://HOST","source":"jfrog/admin"}`
	)
	return []sample{
		{"distribution", push, `{"events":[{"action":"push",` + target + `}]}`, ""},
		{"distribution", remove, `{"events":[{"action":"delete","target":{"repository":"team/app","digest":"DIGEST"}}]}`, ""},
		{"distribution", other, `{"events":[{"action":"pull",` + target + `}]}`, ""},
		{"distribution", other, `{"events":[]}`, ""},
		{"harbor", push, `{"type":"PUSH_ARTIFACT","event_data":` + harbor + `}`, ""},
		{"harbor", remove, `{"type":"DELETE_ARTIFACT","event_data":` + harbor + `}`, ""},
		{"harbor", other, `{"type":"SCANNING_COMPLETED","event_data":` + harbor + `}`, ""},
		{"harbor", push, `{"specversion":"1.0","source":"/projects/1","type":"harbor.artifact.pushed","data":` + harbor + `}`, ""},
		{"harbor", remove, `{"specversion":"1.0","type":"harbor.artifact.deleted","data":` + harbor + `}`, ""},
		{"dockerhub", push, `{"callback_url":"http://HOST/hook","push_data":{"pushed_at":1,"tag":"v1"},"repository":{"repo_name":"team/app"}}`, ""},
		{"quay", push, `{"repository":"team/app","docker_url":"HOST/team/app","homepage":"http://HOST/","updated_tags":["v1"]}`, ""},
		{"quay", other, `{"repository":"team/app","docker_url":"HOST/team/app","build_id":"1"}`, ""},
		{"acr", push, `{"id":"1","timestamp":"2027-01-01T00:00:00Z","action":"push",` + target + `}`, ""},
		{"acr", remove, `{"id":"1","action":"delete",` + target + `}`, ""},
		{"acr", other, `{"id":"1","timestamp":"2027-01-01T00:00:00Z","action":"ping"}`, ""},
		{"github", push, `{"action":"published","package":` + github + `,"repository":{"id":1}}`, ""},
		{"github", push, `form:{"action":"updated","registry_package":` + github + `}`, ""},
		{"github", other, `{"zen":"text","hook_id":1}`, ""},
		{"ecr", push, ecr + `"action-type":"PUSH","result":"SUCCESS"}}`, ""},
		{"ecr", remove, ecr + `"action-type":"DELETE","result":"SUCCESS"}}`, ""},
		{"ecr", other, ecr + `"action-type":"PUSH","result":"FAILURE"}}`, ""},
		{"google", push, `pubsub:{"action":"INSERT",` + google, ""},
		{"google", push, `{"action":"INSERT",` + google, ""},
		{"google", remove, `pubsub:{"action":"DELETE","digest":"HOST/team/app@DIGEST"}`, ""},
		{"zot", push, zot, "zotregistry.image.updated"},
		{"zot", remove, zot, "zotregistry.image.deleted"},
		{"zot", other, `{"name":"team/app"}`, "zotregistry.repository.created"},
		{"zot", push, `{"type":"zotregistry.image.updated","data":` + zot + `}`, ""},
		{"jfrog", push, `{"domain":"docker","event_type":"pushed",` + jfrog, ""},
		{"jfrog", remove, `{"domain":"docker","event_type":"deleted",` + jfrog, ""},
		{"jfrog", other, `{"domain":"artifact","event_type":"deleted",` + jfrog, ""},
	}
}

func TestParse_ReadsEverySender(t *testing.T) {
	t.Parallel()
	for _, s := range listSamples() {
		notification, err := webhook.Parse(http.Header{"Ce-Type": {s.ceType}}, []byte(s.format("registry.example:5000", sampleDigest)))
		require.NoError(t, err, s.body)
		require.Equal(t, s.sender, notification.Sender, s.body)
		require.Len(t, notification.Events, 1, s.body)
		event := notification.Events[0]
		require.Equal(t, s.action, event.Action, s.body)
		if s.action != provider.ActionOther {
			require.Equal(t, "team/app", strings.ToLower(event.Repository), s.body)
		}
		if s.action == provider.ActionPush {
			require.Equal(t, "v1", event.Tag, s.body)
			require.Equal(t, s.sender != "dockerhub" && s.sender != "quay", event.Digest == sampleDigest, s.body)
		}
	}
}

func TestParse_RejectsUnknownAndMalformedPayloads(t *testing.T) {
	t.Parallel()
	for body, expected := range map[string]string{
		``:                          "not a JSON object",
		`[]`:                        "not a JSON object",
		`{"events":[]} {}`:          "not a JSON object",
		`{"image":"team/app"}`:      "unknown payload: expected the default JSON format of one of distribution, harbor",
		`{"message":"hello"}`:       "unknown payload",
		`{"events":"push"}`:         "malformed distribution payload",
		`{"events":[{"target":1}]}`: "malformed distribution payload",
		`{"message":{"data":"%"},"subscription":"s"}`:                             "malformed google payload",
		`{"events":[{}` + strings.Repeat(",{}", weirtype.MaxWebhookEvents) + `]}`: "more than 10000 events",
	} {
		_, err := webhook.Parse(http.Header{}, []byte(body))
		require.ErrorContains(t, err, expected, "%.80s", body)
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range listSamples() {
		f.Add(s.format("registry.example", sampleDigest), s.ceType)
	}
	f.Fuzz(func(t *testing.T, body, ceType string) {
		notification, err := webhook.Parse(http.Header{"Ce-Type": {ceType}}, []byte(body))
		if err != nil {
			_, isInvalid := errors.AsType[*weirtype.InvalidError](err)
			require.True(t, isInvalid, err)
			return
		}
		require.NotEmpty(t, notification.Events)
		require.LessOrEqual(t, len(notification.Events), weirtype.MaxWebhookEvents)
	})
}
