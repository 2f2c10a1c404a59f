# Values for a config with `scanners: [syft]`. Pin each image to a release or a digest.
image: registry.example.com/tools/weir:latest
registrySecret: weir-registry
workers:
  syft:
    image: anchore/syft:latest
    command: [/syft, scan, "registry:{}", -o, syft-json]
    env: [{name: SYFT_CHECK_FOR_APP_UPDATE, value: "false"}]
    resources:
      requests: {cpu: "1", memory: 1Gi}
workloads:
  cluster: prod
