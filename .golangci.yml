version: "2"

run:
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - ginkgolinter
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    forbidigo:
      forbid:
        - pattern: ^time\.Sleep$
          msg: wait for a condition
        - pattern: FlakeAttempts
          msg: a flake is a bug, so find its cause
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T"}]
        - name: error-return
        - name: error-strings
        - name: indent-error-flow
        - name: unused-parameter
    # Imports go one way: cmd, suites, framework, reference.
    depguard:
      rules:
        reference:
          files: ["**/reference/**", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/api/, k8s.io/apimachinery/, github.com/podproof/podproof/reference]
        reference-tests:
          files: ["**/reference/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: differential tests live in internal/selftest/differential}
            - {pkg: github.com/onsi/ginkgo, desc: the reference stands alone}
        framework:
          files: ["**/framework/**", "**/internal/**", "!**/suites/**", "!$test"]
          deny:
            - {pkg: github.com/podproof/podproof/suites, desc: suites stand on the framework}
        suites:
          files: ["**/suites/**", "!$test"]
          deny:
            - {pkg: github.com/podproof/podproof/internal/cli, desc: the commands stand on the suites}
        examples:
          files: ["**/examples/**"]
          deny:
            - {pkg: github.com/podproof/podproof/internal, desc: another module could not import it}
        no-cluster:
          files:
            - "**/framework/history/**"
            - "**/framework/judge/**"
            - "**/framework/guarantee/**"
            - "**/framework/invariant/**"
            - "**/framework/report/**"
          deny:
            - {pkg: k8s.io/client-go, desc: judging needs no cluster}
            - {pkg: k8s.io/kubernetes, desc: judging needs no cluster}
            - {pkg: sigs.k8s.io/kind, desc: judging needs no cluster}
            - {pkg: github.com/podproof/podproof/framework$, desc: judging needs no cluster}
            - {pkg: github.com/podproof/podproof/framework/node, desc: judging needs no cluster}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/podproof/podproof]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
