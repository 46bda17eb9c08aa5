# @package _global_
# The nine specifications of Strittmatter (2019). The paper's own bootstrap is bootstrap=2000.
defaults:
  - override /data: jobs_first_synthetic
  - override /nuisance: forest

name: jobs_first
covariates: each
only:
  local_constant: first
  causal_forest: last
  modified_outcome: last
analyses:
  [budget, descriptives, nuisances, percentiles, sorted_effects, quantile_effects, ks, theory,
   forest_size, model, heterogeneity]
bootstrap: 99
refit_trees: 50

hydra:
  sweeper:
    params:
      estimator: causal_forest,random_forest,modified_outcome,tree,local_constant
