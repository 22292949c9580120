defaults:
  - settings
  - recipe: default
  - logger: csv
  - runner: local
  - _self_
