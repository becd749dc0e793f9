package: api
output: wire.gen.go
generate:
  models: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  additional-initialisms: [SHA256]
  prefer-skip-optional-pointer: true
  prefer-skip-optional-pointer-with-omitzero: true
  skip-prune: true
  # Only the schemas become Go types: every exported name is a promise.
  overlay:
    path: codegen.overlay.yaml
