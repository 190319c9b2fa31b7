rules:
  idiomatic:
    # A folder of policies is one package, without folders named after it.
    directory-package-mismatch:
      level: ignore
    # The one entry point is stanchion.main.decision, and each folder is linted without it.
    no-defined-entrypoint:
      level: ignore
  imports:
    # The gateway supplies the configuration, the shipped rules and the user's.
    unresolved-import:
      except-imports:
        - data.stanchion.*
    unresolved-reference:
      except-paths:
        - data.stanchion.**
  performance:
    with-outside-test-context:
      ignore:
        files:
          - "*_test.rego"
  style:
    # Helpers read the one input on purpose, so that a rule can say `lib.calls("refund")`.
    external-reference:
      level: ignore
