version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  exclusions:
    presets:
      - std-error-handling
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports run one way:
    #   cli → api;  server → batch → helm → cache → catalog, store, fetch → api/digest
    # A lax rule admits any library, and of this module only what it allows.
    depguard:
      rules:
        api:
          files: ["**/api/*.go", "**/api/digest/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/larder-cache/larder/api/digest
        bottom:
          files: ["**/internal/catalog/*.go", "**/internal/store/*.go", "**/internal/fetch/*.go", "**/internal/chartindex/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/larder-cache/larder/api/digest
            - github.com/larder-cache/larder/internal/yamlfile
          deny:
            - pkg: github.com/larder-cache/larder
              desc: catalog, store and fetch know neither each other nor their callers
        cache:
          files: ["**/internal/cache/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/larder-cache/larder/api
            - github.com/larder-cache/larder/internal/fetch
            - github.com/larder-cache/larder/internal/catalog
            - github.com/larder-cache/larder/internal/diskcache
            - github.com/larder-cache/larder/internal/filestamp
            - github.com/larder-cache/larder/internal/metrics
            - github.com/larder-cache/larder/internal/store
          deny:
            - pkg: github.com/larder-cache/larder
              desc: cache knows nothing of its callers
        diskcache:
          files: ["**/internal/diskcache/*.go", "**/internal/filestamp/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x/sys/unix
            - github.com/larder-cache/larder/api/digest
            - github.com/larder-cache/larder/internal/filestamp
        oci:
          files: ["**/internal/oci/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/larder-cache/larder/api/digest
            - github.com/larder-cache/larder/internal/fetch
          deny:
            - pkg: github.com/larder-cache/larder
              desc: oci only speaks to registries, through fetch
        helm:
          files: ["**/internal/helm/*.go", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/larder-cache/larder/internal/batch
              desc: batch calls helm, never the reverse
        service:
          files: ["**/internal/**/*.go", "!**/internal/cli/**", "!**/internal/bench/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/larder-cache/larder/server
              desc: only cli starts the server
        commands:
          files: ["$all", "!**/cmd/larder/*.go", "!**/internal/cli/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/larder-cache/larder/internal/cli
              desc: only main runs commands
        client:
          files:
            - "**/internal/cli/**"
            - "**/internal/diff/**"
            - "**/internal/gitops/**"
            - "**/internal/lock/**"
            - "**/internal/render/**"
            - "!$test"
          list-mode: lax
          deny:
            - pkg: github.com/larder-cache/larder/internal/fetch
              desc: &through-api a client reaches the service only through api
            - pkg: github.com/larder-cache/larder/internal/batch
              desc: *through-api
            - pkg: github.com/larder-cache/larder/internal/cache
              desc: *through-api
            - pkg: github.com/larder-cache/larder/internal/catalog
              desc: *through-api
            - pkg: github.com/larder-cache/larder/internal/store
              desc: *through-api
        testenv:
          files: ["**/internal/testenv/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/larder-cache/larder/api/digest
          deny:
            - pkg: github.com/larder-cache/larder
              desc: every package's tests import testenv
        product:
          files: ["$all", "!**/internal/bench/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/larder-cache/larder/internal/testenv
              desc: testenv is for tests

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/larder-cache/larder

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
