# Weir's configuration. Every key is described in docs/reference/configuration.md.
#
#   weir config check --config weir.yaml    validate it
#   weir config apply --config weir.yaml    publish it to every node
#
# Secrets never go here: an account names a variable or a file.

# Each scanner scans every image. One with an input reads that scanner's report instead:
# [syft, {name: grype, input: syft, rescan_interval: 24h}]
scanners: [default]

reports:
  store: postgres # or s3://BUCKET/PREFIX, with the keys endpoint and region
  max_size: 512MiB

# How long replaced results and reports are kept, such as 400d.
retention: off

# Destinations for events. `url` may replace `url_env`, but is then stored in the database.
# notifications:
#   security: {url_env: SLACK_WEBHOOK_URL, format: slack, min_severity: high}
#   siem: {url_env: SIEM_URL, secret_env: SIEM_SECRET, events: [finding.new, scan.done]}

# A source runs only if it is enabled both here and under `sources`.
# One that is not listed here counts as enabled.
supervisor:
  sources:
    github_actions: {enabled: false}

sources:
  # Samples public images by keyword. Until both variables are set, Weir sends
  # Docker Hub nothing.
  dockerhub:
    driver: dockerhub-search
    enabled: true
    platform: docker
    url: https://hub.docker.com
    accounts:
      - {username_env: DOCKERHUB_USERNAME, token_env: DOCKERHUB_TOKEN}
    # Searched in this order, one at a time. Removing a query retires it and
    # deletes nothing; `weir policy plan` can then put its backlog on hold.
    queries:
      - alpine
      - ubuntu
      - debian
      - busybox
      - nginx
      - httpd
      - python
      - node
      - golang
      - postgres
      - mysql
      - redis
      - open-webui
      - ragflow
      - dify
      - flowise
      - crewai
      - n8n
      - langflow
      - autogen
      - browser-use
      - openhands
      - anythingllm
      - agent-zero
    max_pages: 30
    page_size: 100
    pass_interval: 30s
    deep_interval: 72h
    requests_per_minute: 150
    retry: {backoff_min: 30s, backoff_max: 6h, lease: 30s, per_tick: 2}
    resolver:
      max_tags: 3
      image_platforms: [linux/amd64, linux/arm64]
      concurrency: 16
      # Refresh is off, so a repository is resolved once and its later releases
      # are not seen. To follow them, set an interval: `refresh_interval: 7d`.
      # That costs one request per repository per interval.
      refresh_interval: off
    scan:
      max_attempts: 8
      backoff_min: 2m
      backoff_max: 6h
      # Every scan is a pull. A free Docker Hub account has 200 in six hours,
      # which `max_per_hour: 30` stays under.
      max_per_hour: unlimited
      rescan_interval: off

  # Targets arrive by `weir enqueue`. Disabled by both switches; the query stays, so
  # that a backlog attributed to it is not retired.
  github_actions:
    driver: external
    enabled: false
    platform: github
    queries: [workflows]

  # Your own Docker Hub namespaces: every tag and platform, refreshed hourly.
  # my_hub:
  #   driver: dockerhub-namespace
  #   queries: [my-organisation]
  #   scan: {rescan_interval: 7d}

  # Any OCI registry. Without `accounts`, Weir uses your `docker login`.
  # my_registry:
  #   driver: registry
  #   url: https://registry.example.com
  #   allow_http: false # true permits an http URL, which exposes credentials
  #   ca_file: /etc/weir/registry-ca.pem
  #   accounts:
  #     - {username: weir, token_file: /etc/weir/registry-token}
  #   requests_per_minute: 1200
  #   queries: [payments/api, "platform/**"]
  #   exclude_repositories: ["platform/legacy/**"]
  #   resolver: {include_tags: ["v*"], exclude_tags: ["*-rc*"]}
  #   exceptions:
  #     - {repository: payments/api, gaps: [filtered], reason: releases only, expires: 2027-12-31}
  #   renamed_from: former_name # only to rename a published source
