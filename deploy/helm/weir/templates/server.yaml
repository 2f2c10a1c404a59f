{{- if not .Values.externalServerURL }}
{{- $context := dict "root" . "component" "server" "settings" .Values.server }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tlsSecret) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "weir.labels" $context | nindent 4 }}
data:
  weir.yaml: {{ required "config is required: pass --set-file config=weir.yaml" .Values.config | toJson }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "weir.labels" $context | nindent 4 }}
spec:
  selector: {{- include "weir.labels" $context | nindent 4 }}
  ports: [{name: {{ lower $scheme }}, port: 8080, targetPort: api}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "weir.labels" $context | nindent 4 }}
spec:
  replicas: {{ .Values.server.replicas }}
  # A migration requires the old nodes to stop first. A node also declines to publish an
  # earlier config while another node is alive, which would defeat `helm rollback`.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "weir.labels" $context | nindent 6 }}
  template:
    metadata:
      labels: {{- include "weir.labels" $context | nindent 8 }}
      annotations: {{ merge (dict "checksum/config" (sha256sum .Values.config)) (.Values.server.podAnnotations | default dict) | toJson }}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      {{- include "weir.podFields" $context | nindent 6 }}
        - {name: config, configMap: {name: {{ .Release.Name }}}}
      containers:
        - name: server
          image: {{ include "weir.image" . }}
          command: [/usr/local/bin/weir]
          args:
            - serve
            - --listen=:8080
            - --config=/etc/weir/config/weir.yaml
            {{- if .Values.tlsSecret }}
            - --tls-cert=/etc/weir/tls/tls.crt
            - --tls-key=/etc/weir/tls/tls.key
            {{- end }}
            {{- include "weir.flags" $context | nindent 12 }}
          env:
            - name: WEIR_DATABASE_URL
              valueFrom: {secretKeyRef: {name: {{ quote .Values.server.databaseSecret }}, key: url}}
            {{- include "weir.env" $context | nindent 12 }}
          ports: [{name: api, containerPort: 8080}]
          # The server responds only after migrating, so this probe allows an hour.
          startupProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 1800
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          {{- include "weir.containerFields" $context | nindent 10 }}
            - {name: config, mountPath: /etc/weir/config, readOnly: true}
{{- end }}
