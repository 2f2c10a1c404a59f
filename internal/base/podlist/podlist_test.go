package podlist_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/podlist"
)

// podsYAML has kubectl's layout. The annotation looks like a list's structure.
const podsYAML = `apiVersion: v1
items:
- kind: Pod
  metadata:
    annotations:
      note: |
        items:
        - kind: List
        ---
    labels:
      pod-template-hash: 5d9c
    name: web-5d9c-a
    namespace: shop
    ownerReferences:
    - controller: true
      kind: ReplicaSet
      name: web-5d9c
  spec:
    containers:
    - env:
      - name: PASSWORD
        value: hunter2
      image: app:1
      name: app
    - image: proxy
      name: proxy
    ephemeralContainers:
    - image: debug
      name: debug
    initContainers:
    - image: init:2
      name: init
  status:
    containerStatuses:
    - imageID: ""
      name: proxy
    - imageID: app-id
      name: app
    ephemeralContainerStatuses:
    - imageID: debug-id
      name: debug
    initContainerStatuses:
    - imageID: init-id
      name: init
    phase: Running
- kind: Pod
  metadata:
    name: finished
  spec:
    containers:
    - image: job
  status:
    phase: Succeeded
- kind: Pod
  metadata:
    name: static
    namespace: system
    ownerReferences:
    - kind: Node
      name: node1
  spec:
    containers:
    - image: proxy
  status:
    phase: Pending
kind: List
`

func convertToJSON(t *testing.T, text string) string {
	var document any
	require.NoError(t, yaml.Unmarshal([]byte(text), &document))
	data, err := json.Marshal(document)
	require.NoError(t, err)
	return string(data)
}

func TestRead_ReturnsImagesAndOwnersOnly(t *testing.T) {
	t.Parallel()
	web := weirtype.WorkloadOwner{Namespace: "shop", Kind: "Deployment", Name: "web"}
	expected := []weirtype.RunningImage{
		{Image: "app:1", ImageID: "app-id", Owners: []weirtype.WorkloadOwner{web}},
		{Image: "proxy", Owners: []weirtype.WorkloadOwner{web, {Namespace: "system", Kind: "Pod", Name: "static"}}},
		{Image: "init:2", ImageID: "init-id", Owners: []weirtype.WorkloadOwner{web}},
		{Image: "debug", ImageID: "debug-id", Owners: []weirtype.WorkloadOwner{web}},
	}
	podsJSON := convertToJSON(t, podsYAML)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(podsJSON)
	require.NoError(t, err)
	var document any
	require.NoError(t, yaml.Unmarshal([]byte(podsYAML), &document))
	indented, err := yaml.Marshal(document)
	require.NoError(t, err)

	for name, input := range map[string]string{
		"YAML": podsYAML, "indented YAML": string(indented), "CRLF": "\ufeff# pods\r\n" + strings.ReplaceAll(podsYAML, "\n", "\r\n"),
		"two documents": "---\n" + podsYAML + "---\n" + podsYAML, "JSON": podsJSON, "UTF-16": utf16, "two lists": podsJSON + "\n" + podsJSON,
		"comment before JSON": "# pods\n" + podsJSON,
	} {
		images, err := podlist.Read(strings.NewReader(input))
		require.NoError(t, err, name)
		require.Equal(t, expected, images, name)
	}
}

func TestRead_RejectsEveryTruncation(t *testing.T) {
	t.Parallel()
	for _, input := range []string{convertToJSON(t, podsYAML), strings.TrimSpace(podsYAML)} {
		for length := len("apiV"); length < len(input); length++ {
			images, err := podlist.Read(strings.NewReader(input[:length]))
			require.Error(t, err, input[:length])
			require.Empty(t, images)
		}
	}
}

func TestRead_NamesTheCause(t *testing.T) {
	t.Parallel()
	for input, expected := range map[string]string{
		`{"kind":"PodList","metadata":{"continue":"x"},"items":[]}`: "one page of a longer list",
		`{"kind":"List","items":[{"kind":"Deployment"}]}`:           `item 1 has the kind "Deployment"`,
		`{"kind":"Status","code":403}`:                              `the kind "Status"`,
		`{"items":[{"kind":"Pod"`:                                   "truncated",
		"kind: Pod\nspec:\n  containers:\n  - image: app\n":         "no status.phase",
		"NAMESPACE NAME READY\nshop web 1/1\n":                      "line 1",
		"apiVersion:\u00a0v1\n":                                     "no-break space",
		"nginx:1\nnginx@sha256:abc":                                 "line 2",
	} {
		_, err := podlist.Read(strings.NewReader(input))
		require.ErrorContains(t, err, expected, input)
	}
}

func TestRead_AcceptsReferences(t *testing.T) {
	t.Parallel()
	images, err := podlist.Read(strings.NewReader("# running\r\nnginx:1\r\n\r\nlocalhost:5000/app\r\nnginx:1"))
	require.NoError(t, err)
	require.Equal(t, []weirtype.RunningImage{{Image: "nginx:1"}, {Image: "localhost:5000/app"}}, images)
}
