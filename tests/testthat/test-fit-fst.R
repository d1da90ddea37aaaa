test_that("the default model gives the reference posteriors", {
  skip_on_cran()
  skip_if_not_installed("adegenet")
  utils::data("nancycats", package = "adegenet", envir = environment())
  cats <- as.data.frame(allele_counts(nancycats))
  snails <- as.data.frame(allele_counts(gtrunchier, ~ locality / patch))
  data <- list(
    nancycats = allele_counts(cats), gtrunchier = allele_counts(snails, ~ locality / patch),
    hgdp = allele_counts(hgdp, ~ region / population)
  )
  reference <- utils::read.csv(test_path("dirichlet-posteriors.csv"))
  for (expected in split(reference, reference$data)) {
    fit <- fit_fst(data[[expected$data[1]]], robust = FALSE, seed = 1)
    found <- summary_row(fit, expected$variable)
    error <- sqrt(expected$mcse^2 + found$sd^2 / found$ess_bulk)
    expect_lt(max(abs(found$mean - expected$mean) / error), 4)
    expect_lt(max(abs(found$sd / expected$sd - 1)), 4 / sqrt(2 * 400) + 0.03)
  }
})

test_that("both of the paper's models give its Table 5", {
  published <- list(
    beta = c(
      pi = 0.3401, `theta[population]` = 0.0294, `theta[region]` = 0.0784, theta_v = 0.0298,
      `rho[region]` = 0.8010, `rho[total]` = 0.2253, theta_I = 0.1322, theta_II_star = 0.1055,
      `share[region]` = 0.0784, `share[population]` = 0.0271, theta_III = 0.1046, gst = 0.0674
    ),
    reduced = c(
      `theta[population]` = 0.0293, `theta[region]` = 0.0760, `rho[region]` = 0.7371,
      theta_I = 0.1031, theta_II_star = 0.1031, theta_III = 0.1052
    )
  )
  for (case in list(c("beta", "mcmc"), c("beta", "quadrature"), c("reduced", "auto"))) {
    model <- case[1]
    fit <- fit_fst(hgdp, ~ region / population, model = model, method = case[2], seed = 2)
    expect_identical(names(coef(fit))[1], "theta_II_star")
    found <- summary_row(fit, names(published[[model]]))
    expect_lt(max(abs(found$mean - published[[model]]) / (found$upper - found$lower)), 0.1)
    expect_true(fit$converged)
    expect_null(fit$widening)
  }
})

test_that("ranks of the true values are uniform", {
  skip_on_cran()
  withr::local_seed(3)
  p_values <- c(
    calibration_p_values(60, units = 4, alleles = 2, model = "beta"),
    calibration_p_values(60, units = c(2, 3), alleles = 5, genotypes = TRUE),
    calibration_p_values(60, units = c(2, 2, 2), alleles = 2)
  )
  expect_gt(min(p_values), 0.01 / length(p_values))
})

test_that("one seed gives one result, and allele names do not matter", {
  withr::local_seed(4)
  data <- as.data.frame(simulate_hierarchy(40, c(3, 4), c(0.1, 0.05), root_mean = rep(0.2, 5)))
  fit <- function(data, ...) fit_fst(data, ~ level1 / level2, ...)
  first <- fit(data, seed = 1, threads = 1)
  expect_identical(fit(data[sample(nrow(data)), ], seed = 1, threads = 2)$draws, first$draws)
  expect_identical(
    fit(data, seed = 1, chains = 1, threads = 1, ess = 50)$draws,
    fit(data, seed = 1, chains = 1, threads = 2, ess = 50)$draws
  )
  expect_identical(withr::with_seed(5, fit(data))$draws, withr::with_seed(5, fit(data))$draws)

  state <- .Random.seed
  renamed <- fit(transform(data, allele = c("e", "a", "d", "b", "c")[as.integer(allele)]), seed = 1)
  expect_identical(.Random.seed, state)
  expect_false(identical(renamed$draws, first$draws))
  expect_lt(max(abs(monte_carlo_gaps(first, renamed))), 4)
})

test_that("the derived variables follow their definitions", {
  withr::local_seed(1)
  counts <- simulate_hierarchy(20, c(2, 2, 3), c(0.1, 0.2, 0.3))[c(1:4, 7), ]
  draw <- as.matrix(fit_fst(counts, model = "beta", ess = 50, seed = 1))[1, ]
  left <- cumprod(1 - unname(draw[c("theta_v", sprintf("theta[level%d]", 1:3))]))
  theta_I <- 1 - left[4]
  rho <- (1 - left[1:3]) / theta_I
  units <- hierarchy_of(counts)
  shared <- outer(units[, 1], units[, 1], "==") + outer(units[, 2], units[, 2], "==")
  mean_rho <- mean(rho[shared + 1])
  expected <- c(
    theta_II_star = 1 - left[4] / left[1], `share[level3]` = (left[3] - left[4]) / left[1],
    theta_I = theta_I, `rho[total]` = rho[1], `rho[level1]` = rho[2], `rho[level2]` = rho[3],
    theta_II = theta_I * (1 - mean_rho) / (1 - theta_I * mean_rho),
    fst = 1 - prod(1 - draw[sprintf("fst[level%d]", 1:3)])
  )
  expect_equal(draw[names(expected)], expected)
})

test_that("the core's diagnostics are those of the posterior package", {
  fit <- fit_fst(small_counts(), ess = 101, chains = 3, seed = 1)
  expect_equal(fit$diagnostics, diagnose_draws(fit$draws), tolerance = 1e-6)
})

test_that("a level that the data cannot inform is named and has no estimate", {
  withr::local_seed(6)
  data <- as.data.frame(simulate_hierarchy(15, 5, 0.1, root_mean = rep(0.25, 4)))
  flat <- fit_fst(data, ~level1, seed = 1)

  one_region <- fit_fst(cbind(data, region = "all"), ~ region / level1, seed = 1)
  expect_true(all(is.na(summary_row(one_region, c("theta[region]", "share[region]"))$mean)))
  expect_identical(one_region$parameters, flat$parameters)
  expect_output(print(one_region), "cannot inform theta\\[region\\]")

  lone <- fit_fst(cbind(data, region = data$level1), ~ region / level1, seed = 1)
  expect_true(all(is.na(summary_row(lone, c("theta[region]", "theta[level1]"))$mean)))
  expect_identical(lone$draws[, , "theta_II_star"], flat$draws[, , "theta_II_star"])
  expect_output(print(lone), "cannot inform theta\\[region\\] and theta\\[level1\\]")
})

test_that("extreme but ordinary data converge on the truth", {
  withr::local_seed(7)
  cases <- list(
    none = list(loci = 15, units = c(3, 3), theta = c(0, 0), root_mean = rep(0.25, 4)),
    fixed = list(loci = 15, units = c(3, 3), theta = c(0.3, 0.999), root_mean = rep(0.25, 4)),
    millions = list(loci = 6, units = c(2, 3), theta = c(0.1, 1e-4), individuals = 2e6),
    one_locus = list(loci = 1, units = 8, theta = 0.1, theta_v = 0.05),
    sparse = list(loci = 12, units = c(3, 2), theta = c(0.1, 0.1), individuals = 2, missing = 0.6)
  )
  for (case in cases) {
    fit <- fit_fst(do.call(simulate_hierarchy, case), seed = 1)
    found <- summary_row(fit, sprintf("theta[level%d]", seq_along(case$theta)))
    expect_true(fit$converged)
    expect_lt(max(abs(found$mean - case$theta) / found$sd), 4)
  }
})

test_that("untyped regions, lone populations and odd labels are ordinary", {
  withr::local_seed(8)
  data <- as.data.frame(simulate_hierarchy(8, c(3, 3), c(0.1, 0.1), root_mean = rep(1 / 3, 3)))
  data <- data[!(data$level1 == 1 & data$locus == 1) & !(data$level1 == 2 & data$level2 != 1), ]
  data <- rbind(data, data.frame(level1 = 1, level2 = 1, locus = "same", allele = 1, count = 9))
  names(data)[1:2] <- c("r\u00e9gion %s", "{stop()}")
  fit <- fit_fst(data, stats::as.formula("~ `r\u00e9gion %s` / `{stop()}`"), seed = 1)
  expect_true(fit$converged)
  expect_output(print(fit), "theta[{stop()}]", fixed = TRUE)
  expect_s3_class(ggplot2::ggplot_build(plot(fit)), "ggplot_built")
})

test_that("inbreeding is estimated from genotypes, and can be stated for bare counts", {
  withr::local_seed(9)
  counts <- simulate_hierarchy(100, 10, 0.05, 0.1, rep(0.25, 4), f = 0.8)
  found <- summary_row(fit_fst(counts, seed = 1), c("theta_II_star", "f"))
  expect_lt(max(abs(found$mean - c(0.05, 0.8)) / found$sd), 3.5)

  # The counts say nearly all that the genotypes do, once f is known.
  stated <- fit_fst(as.data.frame(counts), inbreeding = 0.8, ess = 100, seed = 1)
  stated <- summary_row(stated, "theta_II_star")
  expect_lt(abs(stated$mean - found$mean[1]) / stated$sd, 0.7)
  expect_gt(summary_row(fit_fst(counts, inbreeding = 0, seed = 1), "theta_II_star")$lower, 0.07)
})

test_that("pooled reads give theta, however small the pools and deep the reading", {
  withr::local_seed(10)
  for (design in list(c(copies = 16, reads = 60), c(copies = 200, reads = 40))) {
    pools <- simulate_hierarchy(500, 8, 0.04, 0.4, individuals = design[["copies"]] / 2)
    pools <- pools[, is_variable(pools)]
    first <- pools$counts[, c(TRUE, FALSE)]
    first[] <- stats::rbinom(length(first), design[["reads"]], first / design[["copies"]])
    pools$counts[] <- rbind(first, as.integer(design[["reads"]]) - first)
    pools$pool_size <- rep(design[["copies"]], 8)
    for (method in c("mcmc", "quadrature")) {
      fit <- fit_fst(pools, method = method, ess = 100, seed = 1)
      found <- summary_row(fit, "theta_II_star")
      expect_lt(abs(found$mean - 0.04) / found$sd, 3)
    }
  }
})

test_that("dominant markers give theta, and no estimate of inbreeding", {
  withr::local_seed(11)
  bands <- simulate_hierarchy(60, 6, 0.1, 0.2, individuals = 20, f = 0.2, keep_unseen = TRUE)
  absent <- bands$genotypes$homozygotes[, c(TRUE, FALSE)]
  bands <- new_allele_counts(
    bands$strata, cbind(bands$loci, dominant = TRUE), rep(c("absent", "present"), 60),
    matrix(rbind(absent, 20L - absent), 6)
  )
  stated <- summary_row(fit_fst(bands, inbreeding = 0.2, ess = 100, seed = 1), "theta_II_star")
  expect_lt(abs(stated$mean - 0.1) / stated$sd, 3.5)
  unknown <- fit_fst(bands, ess = 100, seed = 1)
  expect_false("f" %in% summary(unknown)$variable)
  expect_equal(unknown$moments$estimate, weir_cockerham(bands, replicates = 0)$estimate)
  expect_gt(summary_row(unknown, "theta_II_star")$sd, stated$sd)
})

test_that("reaching the cap is said plainly", {
  expect_warning(
    fit <- fit_fst(small_counts(), ess = 4000, max_draws = 50, seed = 1),
    "NOT CONVERGED",
    class = "fstbayes_warning_convergence"
  )
  expect_output(print(fit), "NOT CONVERGED")
})

test_that("arguments that cannot apply are refused", {
  counts <- small_counts()
  expect_refusal(fit_fst(counts, focal = "second"), "does not apply")
  expect_refusal(fit_fst(counts, blocks = c(other = 1)), "no block for")
  expect_refusal(fit_fst(counts, model = "gamma"), "model")
  expect_refusal(fit_fst(counts, ess = -1), "ess")
  expect_refusal(fit_fst(counts, inbreeding = 2), "inbreeding")
  singles <- data.frame(population = 1:4, locus = 1, allele = 1:2, count = 1)
  expect_refusal(fit_fst(singles), "more than one gene copy")
})

test_that("the methods agree with each other and survive saving", {
  fit <- fit_fst(small_counts(), seed = 1)
  draws <- posterior::as_draws_df(fit)
  expect_equal(summary_row(fit, "gst")$mean, mean(draws$gst))
  expect_identical(as.data.frame(fit, prob = 0.5), summary(fit, prob = 0.5))
  expect_identical(as.array(fit), fit$draws)
  expect_identical(as.matrix(fit)[, "fst"], draws$fst)
  expect_identical(summary(unserialize(serialize(fit, NULL))), summary(fit))
  for (type in c("density", "interval", "trace")) {
    expect_s3_class(ggplot2::ggplot_build(plot(fit, type)), "ggplot_built")
  }
})

test_that("a fit answers to coef() and confint(), and stands for its counts", {
  fit <- readRDS(test_path("saved", "fstbayes_fst-1.rds"))$result
  draws <- fit$draws[, , "gst"]
  expect_equal(coef(fit)[["gst"]], mean(draws))
  expect_equal(c(confint(fit, "gst", 0.8)), unname(stats::quantile(draws, c(0.1, 0.9))))
  expect_refusal(confint(fit, "fst"), "parm")
  expect_identical(weir_cockerham(fit, seed = 1), weir_cockerham(fit$counts, seed = 1))
  expect_false(anyNA(population_fst(fit, ess = 50, seed = 1)$mean))
  flat <- fit_fst(fit, ~population, ess = 50, seed = 1)
  expect_false(anyNA(compare_strata(fit, flat, seed = 1)))
})

test_that("the default number of threads is what the process may use", {
  withr::local_options(fstbayes.threads = NULL)
  withr::local_envvar(SLURM_CPUS_PER_TASK = "1")
  expect_equal(resolve_threads(NULL), 1)
  withr::local_envvar(SLURM_CPUS_PER_TASK = "many", SLURM_CPUS_ON_NODE = NA)
  expect_lte(resolve_threads(NULL), parallel::detectCores())
})

test_that("fits print their F-statistics first, and say what was decided", {
  rounded <- function(lines) gsub("[0-9][0-9.,]*[0-9]", "N", lines)
  expect_snapshot(fit_fst(gtrunchier, ~ locality / patch, ess = 100, seed = 1), transform = rounded)
  expect_snapshot(fit_fst(hgdp, ~ region / population, model = "beta", seed = 1),
                  transform = rounded)
})
