# The values that tests/test_against_r.py holds, from grf and Matching.
# Usage: Rscript references.R
suppressMessages({
  library(grf)
  library(Matching)
})
show <- function(name, values) cat(name, format(values, digits = 12), "\n")

# The same formulas give the tests their data.
i <- 1:400
x <- cbind(a = sin(i), b = cos(3 * i))
d <- as.numeric(sin(7 * i) > 0.2)
y <- x[, 2] + d * (1 + x[, 1]) + sin(11 * i^2)
e <- 0.45 + 0.1 * x[, 2]
m <- 0.9 * x[, 2] + 0.4
weight <- 1 + (i %% 3)
cluster <- (i - 1) %/% 4
forest <- causal_forest(x, y, d, m, e, sample.weights = weight, clusters = cluster, num.trees = 50)
forest$predictions[, 1] <- tau <- 0.8 + 0.7 * x[, 1] + 0.2 * sin(5 * i)

show("ate", average_treatment_effect(forest))
show("calibration", test_calibration(forest, vcov.type = "HC1")[, 1:2])
show("projection", best_linear_projection(forest, x, vcov.type = "HC1")[, 1:2])
for (target in c("AUTOC", "QINI")) {
  rate <- rank_average_treatment_effect.fit(
    get_scores(forest), round(tau, 1), target, q = c(0.25, 0.5, 1), R = 4000, clusters = cluster
  )
  show(target, c(rate$estimate, rate$std.err, rate$TOC$estimate))
}
rate <- rank_average_treatment_effect.fit(get_scores(forest), round(tau, 1), sample.weights = weight)
show("weighted AUTOC", rate$estimate)

for (estimand in c("ATT", "ATE")) {
  for (local in c(0, 4)) {
    matched <- Match(y, d, round(x[, 1] + d / 2, 1), M = 4, estimand = estimand, Var.calc = local)
    show(paste(estimand, local), c(matched$est, matched$se))
  }
}
