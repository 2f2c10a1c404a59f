version: "2"

run:
  build-tags: [integration, browser, chaos, recorded]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      rules:
        # Imports run down the layers of docs/design/architecture.md. Test code is exempt.
        river:
          list-mode: lax
          files: ["$all", "!${config-path}/jobs/**", "!${config-path}/schema/**", "!**/internal/server/**", "!**/internal/testutil/**", "!${config-path}/test/**", "!$test"]
          deny:
            - {pkg: github.com/riverqueue, desc: declare a Dispatcher and implement it in jobs}
        domain:
          list-mode: lax
          files: ["**/internal/core/**", "**/internal/inspect/**", "**/internal/provider/**", "**/internal/base/**", "**/internal/service/**", "!$test"]
          deny:
            - {pkg: github.com/weirq/weir/jobs, desc: it is a higher layer}
            - {pkg: github.com/weirq/weir/client$, desc: it is a higher layer}
            - {pkg: github.com/weirq/weir/internal/server, desc: it is a higher layer}
            - {pkg: github.com/weirq/weir/internal/cli, desc: it is a higher layer}
            - {pkg: github.com/weirq/weir/internal/node, desc: it is a higher layer}
            - {pkg: github.com/weirq/weir/internal/apiclient, desc: it is a higher layer}
            - {pkg: github.com/weirq/weir/internal/worker, desc: it is a higher layer}
        inspect:
          list-mode: lax
          files: ["**/internal/inspect/**", "**/internal/core/**", "**/internal/provider/**", "**/internal/base/**", "!$test"]
          deny:
            - {pkg: github.com/weirq/weir/internal/service, desc: it is a higher layer}
        core:
          list-mode: lax
          files: ["**/internal/core/**", "**/internal/provider/**", "**/internal/base/**", "!$test"]
          deny:
            - {pkg: github.com/weirq/weir/internal/inspect, desc: it is a higher layer}
        provider:
          list-mode: lax
          files: ["**/internal/provider/**", "**/internal/base/**", "!$test"]
          deny:
            - {pkg: github.com/weirq/weir/internal/core, desc: it is a higher layer}
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          deny:
            - {pkg: github.com/weirq/weir/internal/provider, desc: it is a higher layer}
        front-ends:
          list-mode: lax
          files: ["**/internal/cli/**", "**/internal/apiclient/**", "**/internal/worker/**", "!**/internal/cli/demo/**", "!$test"]
          deny:
            - {pkg: github.com/weirq/weir/internal/core, desc: call a method of the service}
            - {pkg: github.com/weirq/weir/internal/inspect, desc: call a method of the service}
            - {pkg: github.com/weirq/weir/queries, desc: call a method of the service}
        server:
          list-mode: lax
          files: ["**/internal/server/**", "!$test"]
          # Authentication is middleware: it runs before any method of the service.
          allow: [github.com/weirq/weir/internal/core/auth]
          deny:
            - {pkg: github.com/weirq/weir/internal/core, desc: call a method of the service}
            - {pkg: github.com/weirq/weir/internal/inspect, desc: call a method of the service}
            - {pkg: github.com/weirq/weir/queries, desc: call a method of the service}
        printing:
          list-mode: lax
          files: ["$all", "!**/internal/cli/**", "!**/internal/testutil/**", "!${config-path}/test/**", "!$test"]
          deny:
            - {pkg: github.com/weirq/weir/internal/cli/output, desc: only the CLI prints}
            - {pkg: github.com/spf13/cobra, desc: only the CLI prints}
        drivers:
          list-mode: lax
          files: ["$all", "!**/internal/node/**", "!**/internal/cli/**", "!**/internal/provider/**", "!**/internal/testutil/**", "!${config-path}/test/**", "!$test"]
          deny:
            - {pkg: github.com/weirq/weir/internal/provider/drivers, desc: accept a provider.Factory}
            - {pkg: github.com/weirq/weir/internal/provider/dockerhub, desc: accept a provider.Factory}
            - {pkg: github.com/weirq/weir/internal/provider/registry, desc: accept a provider.Factory}
            - {pkg: github.com/google/go-containerregistry, desc: accept a provider.Factory}
        s3-sdk:
          list-mode: lax
          files: ["$all", "!**/internal/node/**", "!**/internal/base/blob/**", "!**/internal/testutil/**", "!${config-path}/test/**", "!$test"]
          deny:
            - {pkg: github.com/aws, desc: accept a blob.Store}
        s3-store:
          list-mode: lax
          files: ["$all", "!**/internal/node/**", "!**/internal/cli/**", "!**/internal/base/blob/**", "!**/client/s3store/**", "!**/internal/testutil/**", "!${config-path}/test/**", "!$test"]
          deny:
            - {pkg: github.com/weirq/weir/internal/base/blob/s3blob, desc: it links the S3 SDK}
        weirtype:
          list-mode: strict
          files: ["**/client/weirtype/**", "!$test"]
          allow: [$gostd]
        test-code:
          list-mode: lax
          files: ["$all", "!**/internal/testutil/**", "!${config-path}/test/**", "!${config-path}/scripts/**", "!$test"]
          deny:
            - {pkg: github.com/weirq/weir/internal/testutil, desc: only tests import it}
            - {pkg: testing, desc: only tests import it}
            - {pkg: github.com/stretchr/testify, desc: only tests import it}
    errcheck:
      exclude-functions:
        - (*github.com/jackc/pgx/v5.Conn).Close
        - (github.com/jackc/pgx/v5.Tx).Rollback
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/weirq/weir]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
