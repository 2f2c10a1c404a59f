scanners: [sample-sbom, {name: sample-match, input: sample-sbom}]
sources:
  dockerhub:
    driver: dockerhub-search
    url: ${URL}
    accounts:
      - {username: demo, token_env: WEIR_DEMO_TOKEN}
    queries: [nginx, postgres, python, redis, open-webui, n8n]
    pass_interval: 1s
    deep_interval: 10m
    requests_per_minute: 1200
    resolver: {max_tags: all, image_platforms: all}
