defaults:
  - settings
  - recipe: default
  - logger: csv
  - _self_
