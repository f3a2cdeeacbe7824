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
    depguard:
      rules:
        # The import order, from the top. Each rule keeps one layer from the code below it.
        # cmd and hack are above them all, and internal/base is below.
        order-hack:
          files: [$all, "!**/hack/**"]
          deny:
            - {pkg: github.com/podproof/podproof/hack, desc: nothing imports it}
        order-cli:
          files: [$all, "!$test", "!**/{cmd,hack}/**", "!**/internal/cli/**"]
          deny:
            - {pkg: github.com/podproof/podproof/internal/cli, desc: it is higher in the import order}
        order-selftest:
          files: [$all, "!$test", "!**/{cmd,hack}/**", "!**/internal/{cli,selftest}/**"]
          deny:
            - {pkg: github.com/podproof/podproof/internal/selftest, desc: it is higher in the import order}
        order-scenario:
          files: [$all, "!$test", "!**/{cmd,hack}/**", "!**/internal/{cli,selftest,scenario}/**"]
          deny:
            - {pkg: github.com/podproof/podproof/internal/scenario, desc: it is higher in the import order}
        order-run:
          files: [$all, "!$test", "!**/{cmd,hack}/**", "!**/internal/{cli,selftest,scenario,run}/**"]
          deny:
            - {pkg: github.com/podproof/podproof/internal/run, desc: it is higher in the import order}
        order-provision:
          files: [$all, "!$test", "!**/{cmd,hack}/**", "!**/internal/{cli,selftest,scenario,run,provision}/**"]
          deny:
            - {pkg: github.com/podproof/podproof/internal/provision, desc: it is higher in the import order}
        order-build:
          files: [$all, "!$test", "!**/{cmd,hack}/**", "!**/internal/{cli,selftest,scenario,run,provision,build}/**"]
          deny:
            - {pkg: github.com/podproof/podproof/internal/build, desc: it is higher in the import order}
        order-suites:
          files: [$all, "!$test", "!**/{cmd,hack,suites}/**", "!**/internal/{cli,selftest,scenario,run,provision,build}/**"]
          deny:
            - {pkg: github.com/podproof/podproof/suites, desc: it is higher in the import order}
        order-framework:
          files: ["!$test", "**/internal/{harness,witness,base}/**", "**/framework/{application,fault,guarantee,history,invariant,judge,report,workload}/**", "**/reference/**"]
          deny:
            - {pkg: github.com/podproof/podproof/framework$, desc: it is higher in the import order}
            - {pkg: github.com/podproof/podproof/framework/mover, desc: it is higher in the import order}
            - {pkg: github.com/podproof/podproof/framework/node, desc: it is higher in the import order}
            - {pkg: github.com/podproof/podproof/framework/until, desc: it is higher in the import order}
        order-harness:
          files: ["!$test", "**/internal/{witness,base}/**", "**/framework/{application,fault,guarantee,history,invariant,judge,report,workload}/**", "**/reference/**"]
          deny:
            - {pkg: github.com/podproof/podproof/internal/harness, desc: it is higher in the import order}
        order-no-cluster:
          files: ["!$test", "**/internal/{witness,base}/**", "**/reference/**"]
          deny:
            - {pkg: github.com/podproof/podproof/framework, desc: it is higher in the import order}
        order-reference:
          files: ["!$test", "**/internal/{witness,base}/**"]
          deny:
            - {pkg: github.com/podproof/podproof/reference, desc: it is higher in the import order}
        order-witness:
          files: ["!$test", "**/internal/base/**"]
          deny:
            - {pkg: github.com/podproof/podproof/internal/witness, desc: it is higher in the import order}

        reference:
          files: ["**/reference/**", "!$test"]
          list-mode: strict
          allow: [$gostd, k8s.io/api/, k8s.io/apimachinery/, github.com/podproof/podproof/reference]
        reference-tests:
          files: ["**/reference/**"]
          deny:
            - {pkg: k8s.io/kubernetes, desc: differential tests live in internal/selftest/differential}
            - {pkg: github.com/onsi/ginkgo, desc: the reference stands alone}
        examples:
          files: ["**/examples/**"]
          deny:
            - {pkg: github.com/podproof/podproof/internal, desc: another module could not import it}
        no-cluster:
          files: ["**/framework/{application,fault,guarantee,history,invariant,judge,report,workload}/**"]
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
