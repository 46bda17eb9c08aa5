# Fit grf's default causal forest to one case, on one core.
# Usage: Rscript grf.R CASE.csv OUT.csv
# The case has numeric covariates, `d`, `y` and, optionally, the cluster `id` and the weight `w`.
suppressMessages(library(grf))
paths <- commandArgs(trailingOnly = TRUE)
case <- read.csv(paths[1])
x <- as.matrix(case[setdiff(names(case), c("d", "y", "tau", "id", "w"))])
clusters <- case[["id"]]
weights <- case[["w"]]
used <- system.time({
  forest <- causal_forest(x, case[["y"]], case[["d"]], clusters = clusters,
    sample.weights = weights, num.threads = 1, seed = 1)
  effect <- predict(forest)$predictions
})
variance <- predict(forest, estimate.variance = TRUE, num.threads = 1)$variance.estimates
seconds <- used[["user.self"]] + used[["sys.self"]]
write.csv(data.frame(effect, std = sqrt(variance), seconds), paths[2], row.names = FALSE)
