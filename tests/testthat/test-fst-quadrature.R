test_that("quadrature and the sampler give one posterior", {
  withr::local_seed(1)
  cases <- list(
    list(loci = 300, units = c(3, 3), theta = c(0.1, 0.05), missing = 0.2, keep = above(0.05)),
    list(loci = 300, units = 6, theta = 0, f = 0.3, keep = above(0)),
    list(loci = 300, units = c(3, 2, 2), theta = c(0.4, 0, 0.2), keep_unseen = TRUE)
  )
  for (case in cases) {
    counts <- do.call(simulate_hierarchy, case)
    fits <- lapply(c("mcmc", "quadrature"), function(method) {
      fit_fst(counts, method = method, robust = case$theta[1] == 0.1, seed = 1)
    })
    expect_identical(fits[[2]]$method, "quadrature")
    expect_identical(fits[[1]]$variables, fits[[2]]$variables)
    tables <- lapply(fits, summary)
    expect_lt(max(abs(tables[[1]]$mean - tables[[2]]$mean) / tables[[1]]$sd), 0.35)
    expect_lt(max(abs(log(tables[[1]]$sd / tables[[2]]$sd))), 0.25)
  }
})

test_that("theta needs no account of the filter, and one stray locus does not move it", {
  withr::local_seed(2)
  counts <- simulate_hierarchy(12000, 12, 0.15, 0.6, individuals = 15, keep = above(0.05))
  for (panel in list(counts, counts[1:8, ])) {
    fit <- fit_fst(panel, seed = 1, threads = 1)
    expect_equal(unname(coef(fit)[c("fst", "theta_II_star")]) / 0.15, c(1, 1), tolerance = 0.05)
  }
  expect_output(print(fit), "integrated out")
  expect_identical(fit_fst(panel, seed = 1, threads = 2)$draws, fit$draws)

  some <- as.data.frame(counts[, 1:3000])
  stray <- data.frame(level1 = c(1:12, 1), locus = "stray", allele = c(rep(1, 12), 2), count = 30)
  stray$count[c(1, 13)] <- c(29, 1)
  rows <- lapply(list(some, rbind(some, stray)), function(table) {
    summary_row(fit_fst(table, seed = 1), "theta_II_star")
  })
  expect_lt(abs(rows[[1]]$mean - rows[[2]]$mean) / rows[[1]]$sd, 0.3)
})

test_that("sites of more than two alleles are neither dropped nor force the sampler", {
  withr::local_seed(3)
  snps <- as.data.frame(simulate_hierarchy(300, 6, 0.05, keep = above(0)))
  others <- as.data.frame(simulate_hierarchy(30, 6, 0.15, 0.1, rep(1 / 3, 3)))
  both <- rbind(snps, transform(others, locus = paste0("m", locus)))
  fit <- fit_fst(both, method = "quadrature", robust = FALSE, seed = 1)
  expect_identical(fit$method, "quadrature")
  sampled <- fit_fst(both, method = "mcmc", robust = FALSE, seed = 1)
  expect_lt(max(abs(coef(fit) - coef(sampled)) / summary(fit)$sd), 0.35)
  alone <- summary_row(fit_fst(snps, seed = 1), "theta_II_star")
  expect_gt(summary_row(fit, "theta_II_star")$mean, alone$upper)
})

test_that("a genome's many sites of three alleles count their commonest against the rest", {
  skip_on_cran()
  withr::local_seed(3)
  snps <- as.data.frame(simulate_hierarchy(6000, 4, 0.1, f = 0.3, keep = above(0)))
  others <- as.data.frame(simulate_hierarchy(560, 4, 0.1, 0.1, rep(1 / 3, 3), f = 0.3))
  both <- rbind(snps, transform(others, locus = paste0("m", locus)))
  fit <- fit_fst(both, inbreeding = 0.3, seed = 1)
  expect_output(print(fit), "commonest")
  expect_equal(coef(fit)[["theta_II_star"]] / 0.1, 1, tolerance = 0.05)
})

test_that("copies of each locus do not narrow the robust interval", {
  withr::local_seed(4)
  data <- as.data.frame(simulate_hierarchy(100, c(3, 3), c(0.1, 0.05), 0.1, keep_unseen = TRUE))
  copies <- do.call(rbind, lapply(1:4, function(copy) {
    transform(data, locus = paste(locus, copy), chromosome = locus, position = copy)
  }))
  sd_of <- function(data, ...) {
    fit <- fit_fst(data, ~ level1 / level2, ess = 1000, seed = 1, ...)
    summary_row(fit, c("theta[level1]", "theta[level2]"))$sd
  }
  original <- sd_of(data)
  expect_equal(sd_of(copies, robust = FALSE) / original, c(0.5, 0.5), tolerance = 0.2)
  for (method in c("mcmc", "quadrature")) {
    expect_equal(sd_of(copies, method = method) / original, c(1, 1), tolerance = 0.2)
  }
})

test_that("fixed differences are not taken for a filter", {
  counts <- simulate_hierarchy(200, 2, 0.1, keep_unseen = TRUE)
  counts$counts[] <- c(20L, 0L, 0L, 20L)
  expect_gt(summary_row(fit_fst(counts, seed = 1), "theta_II_star")$lower, 0.99)
})

test_that("quadrature leaves a posterior that is far from normal to the sampler, and says so", {
  withr::local_seed(5)
  counts <- simulate_hierarchy(2, c(2, 2), c(0.1, 0.1), 0.1)
  fits <- lapply(c("mcmc", "quadrature"), function(method) {
    fit_fst(counts, model = "beta", method = method, seed = 1)
  })
  expect_identical(fits[[2]]$draws, fits[[1]]$draws)
  expect_output(print(fits[[2]]), "not be accurate enough")
})

test_that("deep samples with a tiny theta get a grid that resolves it", {
  withr::local_seed(6)
  counts <- simulate_hierarchy(200, 4, 2e-4, 0.1, individuals = 1e4)
  found <- summary_row(fit_fst(counts, method = "quadrature", seed = 1), "theta_II_star")
  expect_lt(abs(found$mean - 2e-4) / found$sd, 3.5)
})
