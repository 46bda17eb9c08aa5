# The groups data, estimator, nuisance and design hold whatever the installed plugins register.
defaults:
  - _self_
  - data: nsw
  - estimator: stacked
  - nuisance: blend
  - design: observed
  - experiment: null
  - override hydra/launcher: joblib
  - override hydra/job_logging: catebench
  - override hydra/hydra_logging: none

covariates: all # a covariate set's name, or `each` for every named set
only: {} # an estimator's name to first or last: the one set of `each` that it runs on
analyses: [effects, heterogeneity, profiles, subgroups, curves, model]
analysis: {} # settings, as analysis.NAME.KEY
measures: [pehe, policy_risk, inference] # what scores each replication
measure: {} # settings, as measure.NAME.KEY
store_predictions: false # whether a Monte Carlo writes each replication's to cate.csv
seed: 0
replications: null # null: the design's own default
splits: null # how often the folds are redrawn for inference; null: by the size of the data
bootstrap: 199 # draws, for the analyses that need them
refit: true # whether each draw refits the nuisances and the estimator
refit_trees: null # fewer trees for those refits
force: false # fit everything again, whatever is cached
shards: 1 # jobs to split each cell's replications and draws over
n_jobs: null # threads per job; null shares the cores among the jobs
name: null # of the sweep and its MLflow experiment; null: that of the data
out: null # null: results/NAME

hydra:
  output_subdir: null
  job:
    name: catebench
    chdir: false
  # The jobs' logs. Unless you change them, these folders lie within `out`.
  run:
    dir: logs/${now:%Y-%m-%d_%H-%M-%S}
  sweep:
    dir: logs/${now:%Y-%m-%d_%H-%M-%S}
