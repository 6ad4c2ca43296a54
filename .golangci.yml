version: "2"

run:
  build-tags: [adoption, etcd, browser]

linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, gocritic, misspell, revive, unconvert]
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^sync\.(Mutex|RWMutex|Cond|NewCond)$
          msg: state in the actor packages is reached by messages, not locks
        - pattern: ^sync\.Once
          msg: an inline actor may call it again from inside; use actors.Once
    depguard:
      rules:
        unsafe:
          files: ["!**/internal/cpython/**", "!**/internal/codec/**", "!**/internal/pymem/**", "!**/bench/baseline/**"]
          deny:
            - pkg: unsafe
              desc: only the CPython engine, pymem and the codec use unsafe
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: ^(actors|messages|threadactor|interpactor|poolactor|runtimeactor)/
      - linters: [forbidigo]
        path: _test\.go$
      - linters: [errcheck]
        path: ^examples/|example_test\.go$
        source: ^\s*(defer|go) 
      - linters: [gocritic] # these two see the code that cgo generates
        path: ^internal/cpython/
        text: ^(underef|dupSubExpr)
      - linters: [revive]
        path: _test\.go$
        text: context-as-argument

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/pyhost/pyhost]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
