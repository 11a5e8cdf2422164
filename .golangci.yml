version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, wastedassign]
  settings:
    errcheck:
      # Nothing can be done about a message that standard error will not take.
      exclude-functions: [fmt.Fprint(os.Stderr), fmt.Fprintf(os.Stderr), fmt.Fprintln(os.Stderr)]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
