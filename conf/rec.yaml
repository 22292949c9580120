defaults:
  - rec_settings
  - recommender: null
  - logger: csv
  - runner: local
  - _self_
