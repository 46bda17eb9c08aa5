# @package _global_
# An empirical Monte Carlo on the CPS earnings data.
defaults:
  - override /data: cps
  - override /design: empirical

name: quickstart
design:
  n: 2000
  n_validation: 2000
  strength: 0.3
replications: 10
analyses: [effects, ks, model]
measures: [pehe, policy_risk]
refit: false

hydra:
  sweeper:
    params:
      estimator: stacked,econml_forest,lightgbm_dml,causal_forest,random_forest,modified_outcome,tree,local_constant,constant
      covariates: baseline,kitchen_sink
