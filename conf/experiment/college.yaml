# @package _global_
# The tables and figures of Brand, Xu, Koch and Geraldo (2019).
defaults:
  - override /data: htv
  - override /nuisance: logit

name: college
design:
  trim: true
estimator:
  n_trees: 4000
  split_on_propensity: true
analyses:
  [descriptives, propensity, matching, strata, workflow, nodes, stability, effects, quartiles,
   model, heterogeneity, profiles, resistance]

hydra:
  sweeper:
    params:
      estimator: causal_tree,causal_forest,propensity_forest
