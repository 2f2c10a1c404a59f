apiVersion: v2
name: weir
description: Weir's server, its scanner workers, and the job that reports a cluster's running images
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
