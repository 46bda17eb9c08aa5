# Time one of R's tools on a case, on one core. The environment variable TOOL names it.
# Usage: Rscript tools.R CASE.csv OUT.csv
paths <- commandArgs(trailingOnly = TRUE)
case <- read.csv(paths[1])
x <- as.matrix(case[setdiff(names(case), c("d", "y", "tau", "id", "w"))])
y <- case[["y"]]
d <- case[["d"]]
clusters <- case[["id"]]
weights <- case[["w"]]
seconds <- function(work) sum(system.time(work)[1:2])
trees <- as.integer(Sys.getenv("TREES", "500"))
unit <- if (is.null(clusters)) seq_along(y) else clusters
invisible(loadNamespace("grf"))

forest <- function(rows, width, ...) {
  grf::regression_forest(x[rows, 1:width], y[rows], num.trees = trees, clusters = clusters[rows],
    sample.weights = weights[rows], ci.group.size = 1, num.threads = 1, ...)
}
score_forests <- function(width) {
  for (rows in list(unit %% 2 == 0, unit %% 2 == 1)) {
    grown <- forest(rows, width, min.node.size = 10, mtry = round(2 / 3 * width))
    predict(grown, x[!rows, 1:width], num.threads = 1)
  }
}
causal_forest <- function(outcome_mean = mean(y)) {
  grf::causal_forest(x, y, d, outcome_mean, mean(d), num.trees = trees, clusters = clusters,
    sample.weights = weights, num.threads = 1)
}
pruned_tree <- function(rows) {
  control <- rpart::rpart.control(minbucket = 50, cp = 0, xval = 10, maxcompete = 0, maxsurrogate = 0)
  rpart::rpart(y[rows] ~ x[rows, ], weights = weights[rows], control = control)
}

result <- switch(Sys.getenv("TOOL"),
  causal_forest = data.frame(seconds = seconds(causal_forest())),
  regression_forest = data.frame(seconds = seconds(forest(TRUE, ncol(x)))),
  score_forests = data.frame(seconds = seconds(score_forests(ncol(x)))),
  # A tree on half of the clusters, and one on half of those outside each of five folds.
  honest_trees = data.frame(seconds = seconds(
    for (held in 0:5) pruned_tree(unit %% 2 == 0 & unit %% 5 != held)
  )),
  heterogeneity = {
    causal <- causal_forest()
    data.frame(seconds = seconds({
      grf::test_calibration(causal)
      grf::rank_average_treatment_effect(causal, c(causal$predictions))
      grf::best_linear_projection(causal, replace(x, is.na(x), 0))
    }))
  },
  forests = {
    causal <- causal_forest()
    data.frame(
      regression = seconds(grf::regression_forest(x, y, num.trees = 500, num.threads = 1)),
      prediction = seconds(predict(causal, x, num.threads = 1)),
      errors = seconds(predict(causal, x, estimate.variance = TRUE, num.threads = 1))
    )
  },
  rpart = data.frame(seconds = seconds(pruned_tree(TRUE))),
  matching = {
    suppressMessages(library(Matching))
    data.frame(seconds = seconds(Match(y, d, x[, 1], M = 4, estimand = "ATE")))
  },
  # One bootstrap refit of the Jobs First study's forests: 3 nuisances, 4 x 2 on scores, 1 causal.
  refit = {
    data.frame(seconds = seconds({
      m <- forest(TRUE, ncol(x))$predictions
      for (arm in 0:1) predict(forest(d == arm, ncol(x)), x[d != arm, ], num.threads = 1)
      for (width in c(2, 13, ncol(x), ncol(x))) score_forests(width)
      causal_forest(c(m))
    }))
  }
)
write.csv(result, paths[2], row.names = FALSE)
