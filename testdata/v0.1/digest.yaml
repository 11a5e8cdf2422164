scenario: bringup
expect:
  digest: e1249def3a4b262b
