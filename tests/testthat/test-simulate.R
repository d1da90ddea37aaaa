river <- rbind(c(0.97, 0.03, 0), c(0.1, 0.88, 0.02), c(0, 0.2, 0.8))

test_that("simulated studies have the solver's covariance", {
  for (rate in c(5e-3, 5e-6)) {
    models <- list(
      island_model(2, 3, 50, 0.04, 0.01, c(rate, 2 * rate)),
      migration_model(river, c(20, 300, 5), stepwise_mutation(4, rate)),
      migration_model(diag(2), c(10, 80), stepwise_mutation(3, rate), ploidy = 1)
    )
    for (model in models) {
      study <- simulate(model, 10000, seed = 1, sample_size = 8)
      expect_lt(max(abs(covariance_scores(study, stationary_moments(model)))), 4.5)
    }
  }
})

test_that("whole populations start at the solver's theta_II and stay there", {
  models <- list(
    island_model(2, 3, 50, 0.04, 0.01, 5e-6),
    migration_model(river, c(20, 100, 5), k_allele_mutation(3, 5e-3)),
    migration_model(stepping_stone(14, 0.1), 1e5 * 1:14, 0.1)
  )
  for (case in seq_along(models)) {
    paths <- simulate_trajectories(models[[case]], 100, c(20000, 3000, 300)[case], every = 100,
                                   seed = 2)
    exact <- stationary_moments(models[[case]])$theta_II
    for (time in 1:2) {
      loci <- locus_variances(paths$frequencies[, , time, ])
      expect_lt(abs(ratio_score(loci$among, loci$total, exact)), 4)
    }
  }
})

test_that("trajectories from a given start have the mean that the matrices imply", {
  mutation <- stepwise_mutation(3, 0.02)
  start <- rbind(c(1, 0, 0), c(0, 0, 1), c(0.2, 0.3, 0.5))
  model <- migration_model(river, c(20, 100, 5), mutation)
  paths <- simulate_trajectories(model, 10, 4000, start, every = 4, seed = 3)
  expect_identical(paths$generation, c(0, 4, 8, 10))
  expect_equal(unname(paths$frequencies[, , 1, 7]), start)
  exact <- Reduce(function(p, generation) river %*% p %*% mutation, 1:10, start)
  last <- paths$frequencies[, , 4, ]
  expect_lt(max(abs(rowMeans(last, dims = 2) - exact) / apply(last, 1:2, sd) * sqrt(4000)), 4)
})

test_that("fixed spells cost no time", {
  model <- island_model(1, 2, 5, m_within = 0.1, mutation = 1e-12)
  paths <- simulate_trajectories(model, 1e14, 400, start = 1, every = 1e14, seed = 4)
  expect_lt(abs(mean(paths$frequencies[1, 1, 2, ]) - 0.5), 4 * 0.5 / sqrt(400))
})

test_that("a study has its strata, sizes and ploidy", {
  model <- island_model(2, 2, 50, 0.04, 0.01, 1e-3, ploidy = 1)
  sizes <- c(R2P2 = 7, R1P1 = 3, R1P2 = 0, R2P1 = 200)
  study <- simulate(model, 12, seed = 1, sample_size = sizes)
  expect_s3_class(study, "allele_counts")
  expect_identical(study$strata, data.frame(region = c("R1", "R2", "R2"),
                                            population = c("R1P1", "R2P1", "R2P2")))
  expect_identical(study$ploidy, 1L)
  expect_equal(rowSums(study$counts), 12 * c(3, 200, 7))
  expect_named(simulate(island_model(4, 1, 50, 0, 0.01, 1e-3))$strata, "population")
})

test_that("variable loci are the variable ones among all loci", {
  model <- island_model(1, 3, 20, m_within = 0.05, mutation = 2e-4)
  minor <- function(study) apply(matrix(colSums(study$counts), 2), 2, min)
  all_loci <- minor(simulate(model, 10000, seed = 1, sample_size = 5))
  kept <- minor(simulate(model, 1000, seed = 2, sample_size = 5, variable = TRUE))
  expect_gt(min(kept), 0)
  expect_gt(t.test(kept, all_loci[all_loci > 0])$p.value, 1e-3)
})

test_that("one seed gives one result for any number of threads", {
  model <- migration_model(river, c(20, 30, 5), stepwise_mutation(4, 1e-3))
  runs <- list(
    function(...) simulate(model, 200, ...),
    function(...) simulate_trajectories(model, 20, 50, ...),
    function(...) simulate_theta(model, 0.05, ...)
  )
  for (run in runs) {
    expect_identical(run(seed = 1, threads = 1), run(seed = 1, threads = 2))
    expect_identical(withr::with_seed(9, run()), withr::with_seed(9, run()))
    expect_false(identical(run(seed = 1), run(seed = 2)))
  }
})

test_that("simulate_theta() agrees with Table 3 and with independent loci", {
  theta <- simulate_theta(island_model(5, 5, 50, 0.04, 0.01, 0.005), seed = 1)
  # The paper's own error is about 0.0003.
  expect_lt(abs(theta$theta_III - 0.088165), 4 * sqrt(theta$mcse^2 + 3e-4^2))
  expect_identical(theta$efficiency, 1)

  model <- migration_model(river, c(20, 30, 5), 2e-4)
  theta <- simulate_theta(model, seed = 1)
  loci <- locus_variances(simulate_trajectories(model, 0, 20000, seed = 2)$frequencies[, , 1, ])
  each <- (loci$among / loci$total)[loci$total > 0]
  expect_lt(abs(theta$theta_III - mean(each)), 4 * sqrt(theta$mcse^2 + var(each) / length(each)))
  expect_lt(abs(theta$efficiency - length(each) / 20000),
            4 * sqrt(theta$efficiency_mcse^2 + theta$efficiency / 20000))
  expect_lte(theta$mcse, 0.01 * theta$theta_III)
  expect_warning(simulate_theta(model, max_draws = 100, seed = 1),
                 class = "fstbayes_warning_convergence")
})

test_that("simulations print, summarise and plot", {
  model <- island_model(2, 2, 20, 0.04, 0.01, 1e-3)
  paths <- simulate_trajectories(model, 30, 2, start = cbind(c(0, 0, 1, 1)), seed = 1)
  expect_snapshot(print(paths, digits = 2))
  expect_equal(unlist(summary(paths)[1, ]),
               c(generation = 0, heterozygosity = 0, polymorphic = 1, theta_II = 1))
  long <- subset(as.data.frame(paths), locus == "L2" & population == "R2P1" & allele == "A2")
  expect_identical(long$frequency, paths$frequencies[3, 2, , 2])
  expect_identical(plot(paths, "A2", loci = 2)$data$frequency, c(paths$frequencies[, 2, , 2]))

  theta <- simulate_theta(model, 0.05, seed = 1)
  expect_snapshot(print(theta, digits = 1),
                  transform = function(lines) gsub("error [0-9.e-]+", "error ...", lines))
  expect_identical(summary(theta)$mean[1], as.data.frame(theta)$theta_III)
  bars <- plot(theta)$data
  expect_equal(weighted.mean(bars$theta, bars$density), theta$theta_III, tolerance = 0.03)
})

test_that("bad settings are refused", {
  model <- island_model(2, 2, 20, 0.04, 0.01, 1e-3)
  refused <- function(code, pattern, kind = "input") {
    expect_error(code, pattern, class = paste0("fstbayes_error_", kind))
  }
  refused(simulate(model, 0), "nsim")
  refused(simulate(model, 5, sample_size = c(1, 2, 2.5, 4)), "R2P1")
  refused(simulate(model, 5, sample_size = 0), "at least 1")
  refused(simulate(model, 5, samples = 3), "samples")
  refused(simulate(model, 1e9), "cells", "limit")
  refused(simulate(model, 1, sample_size = 1e8), "too large", "limit")
  refused(simulate(island_model(1, 1, 20.2, mutation = 1e-3)), "whole")
  refused(simulate_trajectories(model, 1e9), "every", "limit")
  refused(simulate_trajectories(model, 5, start = c(0.5, 0.6)), "sum to 1")
  refused(simulate_trajectories(model, 5, start = rep(0.5, 4)), "matrix")
  refused(simulate_trajectories(model, 5, start = c(A1 = 0.5, B = 0.5)), "A2")
  refused(simulate_theta(island_model(2, 2, 1e8, 0.04, 0.01, 1e-9)), "too large", "limit")
})
