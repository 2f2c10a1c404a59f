# Required. An image built from deploy/Dockerfile, with its tag or digest.
image: ""
imagePullSecrets: []

# Required with the server. The text of weir.yaml: --set-file config=weir.yaml
config: ""

# A Secret of type kubernetes.io/dockerconfigjson for the registries to scan.
# The server and the workers mount it as their Docker config.
registrySecret: ""

# A Secret with tls.crt, tls.key and ca.crt, valid for RELEASE.NAMESPACE.svc. The server then
# serves HTTPS, and the other pods mount only ca.crt. Without it, they use plain HTTP.
tlsSecret: ""

# The URL of a server elsewhere. If set, the chart installs no server.
externalServerURL: ""

# Every pod runs as this user and group.
userID: 65534

# server, workloads and each worker also accept flags (appended to the weir command), and the
# Kubernetes fields env, envFrom, resources, volumes, volumeMounts, nodeSelector, tolerations,
# affinity and podAnnotations.
server:
  replicas: 1
  # Its key "url" holds the PostgreSQL URL.
  databaseSecret: weir-database
  # An existing service account, for example one with access to the S3 report store.
  serviceAccountName: ""
  resources:
    requests: {cpu: 100m, memory: 256Mi}

# One Deployment per entry.
workers: {}
#  syft:
#    image: anchore/syft:VERSION
#    command: [/syft, scan, "registry:{}", -o, syft-json]
#    scanner: syft                   # default: the entry's name
#    replicas: 1
#    tokenSecret: weir-scanner       # its key "token" holds a token with the role scanner
#    cacheVolume: {emptyDir: {}}     # mounted at /cache, which is HOME and XDG_CACHE_HOME
#    terminationGracePeriodSeconds: 60
#    serviceAccountName: ""

# The CronJob that runs `weir workloads sync`. It is installed if cluster is set.
workloads:
  cluster: ""
  schedule: "*/5 * * * *"
  # Its key "token" holds a token with the role ci.
  tokenSecret: weir-workloads
  resources:
    requests: {cpu: 50m, memory: 64Mi}
