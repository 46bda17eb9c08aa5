# @package _global_
# Estimators by designs. Only `empirical` uses the data.
defaults:
  - override /data: cps

name: monte_carlo
replications: 20
analyses: []

hydra:
  sweeper:
    params:
      design: empirical,nie_wager_a,nie_wager_b,nie_wager_c,nie_wager_d,wager_athey,athey_imbens_2,ihdp,panel
      estimator: stacked,causal_forest,lightgbm_dml,random_forest,tree,constant
