# The tables of the default analysis from grf, on one core, with three splits of three folds.
# Usage: Rscript analysis.R CASE.csv OUT.csv, for a case as grf.R takes it.
suppressMessages(library(grf))
paths <- commandArgs(trailingOnly = TRUE)
case <- read.csv(paths[1])
x <- as.matrix(case[setdiff(names(case), c("d", "y", "tau", "id", "w"))])
y <- case[["y"]]
d <- case[["d"]]
used <- system.time({
  forest <- causal_forest(x, y, d, num.threads = 1, seed = 1)
  effects <- predict(forest, estimate.variance = TRUE, num.threads = 1)
  averages <- sapply(c("all", "treated", "overlap"), average_treatment_effect, forest = forest)
  calibration <- test_calibration(forest)
  projection <- best_linear_projection(forest, x)
  score <- get_scores(forest)
  curves <- lapply(1:3, function(j) lm(score ~ splines::bs(x[, j], df = 6, degree = 2)))
  for (split in 1:3) {
    fold <- sample(rep_len(1:3, length(y)))
    for (held in 2:3) {
      early <- fold < held
      late <- fold == held
      # The nuisances are shared, and a quarter of the trees are enough to rank.
      ranker <- causal_forest(x[early, ], y[early], d[early], forest$Y.hat[early],
        forest$W.hat[early], num.trees = 500, num.threads = 1)
      priority <- predict(ranker, x[late, ], num.threads = 1)$predictions
      group <- cut(rank(priority), 4, labels = FALSE)
      groups <- lm(score[late] ~ 0 + factor(group))
      profiles <- rowsum(x[late, ], group) / tabulate(group)
      for (target in c("AUTOC", "QINI")) {
        rank_average_treatment_effect.fit(score[late], priority, target = target)
      }
    }
  }
})
seconds <- used[["user.self"]] + used[["sys.self"]]
write.csv(data.frame(effect = effects$predictions, seconds), paths[2], row.names = FALSE)
