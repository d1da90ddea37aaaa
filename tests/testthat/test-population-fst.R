regions <- c(0.02, 0.06, 0.15)
populations <- rep(c(0.01, 0.04, 0.15), 3)

expect_recovers <- function(units, truth = c(regions, populations)) {
  errors <- (units$mean - truth) / units$sd
  testthat::expect_lt(max(abs(errors)), 4)
  # The chi-squared's 99.9% point, over its degrees of freedom, is below 2.8.
  testthat::expect_lt(mean(errors^2), 2.8)
}

test_that("each unit's theta is recovered from many alleles", {
  withr::local_seed(1)
  fit <- fit_fst(simulate_units(60, 6, regions, populations), ess = 50, seed = 1)
  units <- population_fst(fit, ess = 100, seed = 1, threads = 1)
  expect_recovers(units)
  expect_identical(units$parent, rep(c(NA, "r1", "r2", "r3"), each = 3))
  expect_true(all(units$rhat < 1.01 & units$ess_bulk >= 100))
  expect_identical(units, population_fst(fit, ess = 100, seed = 1, threads = 2))
  expect_identical(summary(units)$highest[1], "r3")
  expect_equal(mean(posterior::as_draws(units)[, , "theta[population:p3]"]), units$mean[6])
  plain <- function(lines) gsub(" +", " ", gsub("[0-9][0-9.,]*[0-9](e-[0-9]+)?", "N", lines))
  expect_snapshot(units, transform = plain)
  expect_s3_class(ggplot2::ggplot_build(plot(units)), "ggplot_built")
  expect_s3_class(ggplot2::ggplot_build(plot(units[4:5, ])), "ggplot_built")
})

test_that("inbreeding and pools carry over from the fit", {
  skip_on_cran()
  withr::local_seed(2)
  frequencies <- unit_frequencies(1200, 2, regions, populations)
  few <- lapply(frequencies, utils::head, 150)
  for (loci in list(few, frequencies)) {
    analyse <- function(as, f, ..., individuals = 8) {
      counts <- sample_diploids(loci, 3, individuals, f, as)
      population_fst(counts, ..., ess = 100, seed = 1)
    }
    expect_recovers(analyse("genotypes", 0.8))
    expect_recovers(analyse("reads", 0))
  }
  expect_recovers(analyse("counts", 0.8, inbreeding = 0.8))
})

test_that("quadrature gives the sampler's posterior on a filtered panel", {
  skip_on_cran()
  withr::local_seed(3)
  panel <- filtered_panel(simulate_units(2000, 2, 0, populations[1:4], 20, root_weight = 0.4), 0.1)
  units <- lapply(c("quadrature", "mcmc"), function(method) {
    population_fst(fit_fst(panel, method = method, ess = 50, seed = 1), ess = 300, seed = 1)
  })
  expect_output(print(units[[1]]), "integrated out")
  expect_recovers(units[[1]], populations[1:4])
  expect_lt(max(abs(units[[1]]$mean - units[[2]]$mean) / units[[1]]$sd), 0.35)
  expect_equal(units[[1]]$sd / units[[2]]$sd, rep(1, 4), tolerance = 0.2)
})

test_that("copies of loci along the genome do not narrow the intervals", {
  withr::local_seed(4)
  samples <- lapply(unit_frequencies(400, 2, 0, rep(0.08, 6)), draw_multinomial, size = 40)
  linked <- counts_of(lapply(samples, function(loci) loci[rep(1:400, each = 6), ]), 1)
  linked$loci$position <- as.double(seq_len(2400))
  units <- population_fst(linked, ess = 100, seed = 1)
  expect_gt(mean(details_of(units)$widening), 0.7 * sqrt(6))
  expect_recovers(units, 0.08)
})

test_that("samples of one population have thetas near 0", {
  withr::local_seed(6)
  units <- population_fst(simulate_units(1500, 2, c(0, 0), rep(0, 6)), ess = 100, seed = 1)
  # Sampling alone gives each an SD of about 0.001.
  expect_lt(max(units$upper), 0.005)
})

test_that("an only part is NA, and bad input is refused", {
  withr::local_seed(5)
  counts <- simulate_units(12, 4, regions, populations)
  fit <- fit_fst(counts[3:9, ], ess = 30, seed = 1)
  units <- population_fst(fit, ess = 30, seed = 1)
  expect_identical(units$unit[is.na(units$mean)], "p3")
  expect_output(print(units), "only part")
  expect_warning(population_fst(fit, max_draws = 20), class = "fstbayes_warning_convergence")
  expect_refusal(population_fst(fit, inbreeding = 0.2), "`inbreeding` cannot be given with a fit")
  expect_refusal(population_fst(counts, inbreding = 0.2), "Unknown argument: `inbreding`")
  expect_refusal(population_fst(counts, inbreeding = 2), "from 0 to 1")
  expect_refusal(population_fst(fit, prob = 95), "between 0 and 1")
})
