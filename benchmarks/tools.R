# Time one of R's tools on a case, on one core. The environment variable TOOL names it.
# Usage: Rscript tools.R CASE.csv OUT.csv
paths <- commandArgs(trailingOnly = TRUE)
case <- read.csv(paths[1])
x <- as.matrix(case[setdiff(names(case), c("d", "y", "tau", "id"))])
y <- case[["y"]]
d <- case[["d"]]
clusters <- if ("id" %in% names(case)) case[["id"]]
seconds <- function(work) sum(system.time(work)[1:2])

result <- switch(Sys.getenv("TOOL"),
  forests = {
    causal <- grf::causal_forest(x, y, d, mean(y), mean(d), num.trees = 500, num.threads = 1)
    data.frame(
      regression = seconds(grf::regression_forest(x, y, num.trees = 500, num.threads = 1)),
      prediction = seconds(predict(causal, x, num.threads = 1)),
      errors = seconds(predict(causal, x, estimate.variance = TRUE, num.threads = 1))
    )
  },
  rpart = {
    control <- rpart::rpart.control(minbucket = 50, cp = 0, xval = 10, maxcompete = 0, maxsurrogate = 0)
    data.frame(seconds = seconds(rpart::rpart(y ~ x, control = control)))
  },
  matching = {
    suppressMessages(library(Matching))
    data.frame(seconds = seconds(Match(y, d, x[, 1], M = 4, estimand = "ATE")))
  },
  # One bootstrap refit of the Jobs First study's forests: 3 nuisances, 4 x 2 on scores, 1 causal.
  refit = {
    trees <- as.integer(Sys.getenv("TREES"))
    forest <- function(rows, width, ...) {
      grf::regression_forest(x[rows, 1:width], y[rows], num.trees = trees, clusters = clusters[rows],
        ci.group.size = 1, num.threads = 1, ...)
    }
    half <- clusters %% 2 == 0
    data.frame(seconds = seconds({
      m <- forest(TRUE, ncol(x))$predictions
      for (arm in 0:1) predict(forest(d == arm, ncol(x)), x[d != arm, ], num.threads = 1)
      for (width in c(2, 13, ncol(x), ncol(x))) for (rows in list(half, !half)) {
        grown <- forest(rows, width, min.node.size = 10, mtry = round(2 / 3 * width))
        predict(grown, x[!rows, 1:width], num.threads = 1)
      }
      grf::causal_forest(x, y, d, c(m), 0.5, num.trees = trees, clusters = clusters, num.threads = 1)
    }))
  }
)
write.csv(result, paths[2], row.names = FALSE)
