{{/* Templates that take a dict read: root (the chart's context), component (its name), settings (its values) and, for a worker, worker (its name). */}}

{{- define "weir.image" -}}
{{ required "image is required: build deploy/Dockerfile, push it, and set image to its reference" .Values.image | quote }}
{{- end }}

{{- define "weir.labels" -}}
app.kubernetes.io/name: weir
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- with .worker }}
weir/worker: {{ quote . }}
{{- end }}
{{- end }}

{{/* Pod fields, ending with a volumes list that the caller may continue. */}}
{{- define "weir.podFields" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- range list "runAsUser" "runAsGroup" "fsGroup" }}
  {{ . }}: {{ int64 $.root.Values.userID }}
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .root.Values.imagePullSecrets }}
{{- range $field, $value := pick .settings "serviceAccountName" "nodeSelector" "tolerations" "affinity" }}
{{ $field }}: {{ toJson $value }}
{{- end }}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- with .root.Values.tlsSecret }}
  - name: tls
    secret:
      secretName: {{ quote . }}
      {{- if ne $.component "server" }}
      items: [{key: ca.crt, path: ca.crt}]
      {{- end }}
  {{- end }}
  {{- with include "weir.registrySecret" . }}
  - name: registry
    secret:
      secretName: {{ quote . }}
      items: [{key: .dockerconfigjson, path: config.json}]
  {{- end }}
  {{- range .settings.volumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "weir.securityContext" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Container fields, ending with a volumeMounts list that the caller may continue. */}}
{{- define "weir.containerFields" -}}
{{ include "weir.securityContext" . }}
{{- range $field, $value := pick .settings "resources" "envFrom" }}
{{ $field }}: {{ toJson $value }}
{{- end }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- if .root.Values.tlsSecret }}
  - {name: tls, mountPath: /etc/weir/tls, readOnly: true}
  {{- end }}
  {{- if include "weir.registrySecret" . }}
  - {name: registry, mountPath: /etc/weir/registry, readOnly: true}
  {{- end }}
  {{- range .settings.volumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* The last items of a container's env. */}}
{{- define "weir.env" -}}
- {name: TMPDIR, value: /tmp}
{{- if include "weir.registrySecret" . }}
- {name: DOCKER_CONFIG, value: /etc/weir/registry}
{{- end }}
{{- range .settings.env }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* The name of the registry Secret, or nothing if the component mounts none. */}}
{{- define "weir.registrySecret" -}}
{{ if ne .component "workloads" }}{{ .root.Values.registrySecret }}{{ end }}
{{- end }}

{{/* The last items of a weir command's args: how to reach the server, then the component's flags. */}}
{{- define "weir.flags" -}}
{{- $values := .root.Values -}}
- --log-format=json
{{- if ne .component "server" }}
{{- $serviceURL := printf "%s://%s.%s.svc:8080" (ternary "http" "https" (empty $values.tlsSecret)) .root.Release.Name .root.Release.Namespace }}
- {{ printf "--server=%s" ($values.externalServerURL | default $serviceURL) | quote }}
{{- if $values.tlsSecret }}
- --server-ca=/etc/weir/tls/ca.crt
{{- else if not $values.externalServerURL }}
- --allow-http
{{- end }}
{{- end }}
{{- range .settings.flags }}
- {{ toJson . }}
{{- end }}
{{- end }}
