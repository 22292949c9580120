# One BiLSTM for all groups.
defaults:
  - default
  - _self_

encoder:
  max_encoders: 1
