{{- range $name, $worker := .Values.workers }}
{{- $context := dict "root" $ "component" "worker" "worker" $name "settings" $worker }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  labels: {{- include "weir.labels" $context | nindent 4 }}
spec:
  {{- if hasKey $worker "replicas" }}
  replicas: {{ $worker.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "weir.labels" $context | nindent 6 }}
  template:
    metadata:
      labels: {{- include "weir.labels" $context | nindent 8 }}
      annotations: {{ $worker.podAnnotations | default dict | toJson }}
    spec:
      automountServiceAccountToken: false
      # The pause container becomes PID 1 and reaps a scanner's orphaned processes.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: {{ dig "terminationGracePeriodSeconds" 60 $worker }}
      {{- include "weir.podFields" $context | nindent 6 }}
        - {name: weir, emptyDir: {}}
        - {{ merge (dict "name" "cache") ($worker.cacheVolume | default (dict "emptyDir" dict)) | toJson }}
      initContainers:
        # The binary is statically linked, so it runs in any scanner's image.
        - name: copy-weir
          image: {{ include "weir.image" $ }}
          command: [cp, /usr/local/bin/weir, /opt/weir/weir]
          resources: {{ $worker.resources | default dict | toJson }}
          {{- include "weir.securityContext" . | nindent 10 }}
          volumeMounts: [{name: weir, mountPath: /opt/weir}]
      containers:
        - name: worker
          image: {{ quote $worker.image }}
          command: [/opt/weir/weir]
          args:
            - work
            - --print-reports=false
            - {{ printf "--scanner=%s" ($worker.scanner | default $name) | quote }}
            {{- include "weir.flags" $context | nindent 12 }}
            - "--"
            {{- range $worker.command }}
            - {{ toJson . }}
            {{- end }}
          env:
            - name: WEIR_TOKEN
              valueFrom: {secretKeyRef: {name: {{ $worker.tokenSecret | default "weir-scanner" | quote }}, key: token}}
            - {name: HOME, value: /cache}
            - {name: XDG_CACHE_HOME, value: /cache}
            {{- include "weir.env" $context | nindent 12 }}
          {{- include "weir.containerFields" $context | nindent 10 }}
            - {name: weir, mountPath: /opt/weir, readOnly: true}
            - {name: cache, mountPath: /cache}
{{- end }}
