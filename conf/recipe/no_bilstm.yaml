# Each group's encoder is only a projection of the mean word vector. Trains and embeds faster.
defaults:
  - default
  - _self_

encoder:
  lstm: false
