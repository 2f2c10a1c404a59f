{{- if .Values.workloads.cluster }}
{{- $context := dict "root" . "component" "workloads" "settings" .Values.workloads }}
{{- /* A CronJob's name is limited to 52 characters. */}}
{{- $name := printf "%s-workloads" (trunc 42 .Release.Name) }}
{{- $roleName := printf "%s:%s" .Release.Namespace $name }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "weir.labels" $context | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $roleName }}
  labels: {{- include "weir.labels" $context | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $roleName }}
  labels: {{- include "weir.labels" $context | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $roleName }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $name }}
  labels: {{- include "weir.labels" $context | nindent 4 }}
spec:
  schedule: {{ quote .Values.workloads.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 600
      template:
        metadata:
          labels: {{- include "weir.labels" $context | nindent 12 }}
          annotations: {{ .Values.workloads.podAnnotations | default dict | toJson }}
        spec:
          serviceAccountName: {{ $name }}
          restartPolicy: Never
          {{- include "weir.podFields" $context | nindent 10 }}
          containers:
            - name: sync
              image: {{ include "weir.image" . }}
              command:
                - sh
                - -c
                # The token goes through stdin to stay out of the process list. If curl
                # fails, weir rejects the empty or truncated input and exits 1.
                - |
                  account=/var/run/secrets/kubernetes.io/serviceaccount
                  sed 's/^/Authorization: Bearer /' "$account/token" |
                    curl --silent --show-error --fail --compressed --header @- --cacert "$account/ca.crt" https://kubernetes.default.svc/api/v1/pods |
                    /usr/local/bin/weir workloads sync "$@" -
                - sh
              args:
                - {{ printf "--cluster=%s" .Values.workloads.cluster | quote }}
                {{- include "weir.flags" $context | nindent 16 }}
              env:
                - name: WEIR_TOKEN
                  valueFrom: {secretKeyRef: {name: {{ quote .Values.workloads.tokenSecret }}, key: token}}
                {{- include "weir.env" $context | nindent 16 }}
              {{- include "weir.containerFields" $context | nindent 14 }}
{{- end }}
