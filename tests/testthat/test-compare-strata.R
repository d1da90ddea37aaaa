test_that("the true hierarchy wins, from data or from fits", {
  withr::local_seed(1)
  table <- as.data.frame(simulate_units(15, 5, rep(0.08, 3), rep(0.03, 9)))
  table$mixed <- as.integer(sub("p", "", table$population)) %% 3
  ranked <- compare_strata(table, ~population, ~ region / population, wrong = ~ mixed / population,
                           ess = 50, seed = 1)
  expect_identical(ranked$strata[1], "~ region/population")
  expect_setequal(ranked$strata[-1], c("~ population", "wrong"))
  expect_true(all(ranked$elpd_diff[-1] < -2 * ranked$se_diff[-1]))
  expect_true(all(ranked$mcse[-1] > 0 & ranked$mcse[-1] < ranked$se_diff[-1]))
  expect_snapshot(ranked[1, ], transform = function(lines) gsub(" *[0-9]+[.][0-9]", " N", lines))
  expect_output(print(ranked), "region/population predicts best")
  expect_s3_class(ggplot2::ggplot_build(plot(ranked)), "ggplot_built")

  fits <- lapply(c(~population, ~ region / population), fit_fst, x = table, ess = 50, seed = 1)
  again <- compare_strata(fits[[1]], fits[[2]], seed = 1)
  expect_identical(again, compare_strata(fits, seed = 1, threads = 1))
  gap <- again$elpd_diff[2] - ranked$elpd_diff[ranked$strata == "~ population"]
  expect_lt(abs(gap), 5 * again$mcse[2])
})

test_that("the score is that of refitting without each locus", {
  withr::local_seed(2)
  counts <- simulate_units(30, 2, 0, rep(0.1, 6), root_weight = 4)
  fit <- fit_fst(counts, model = "reduced", ess = 2000, seed = 1)
  thetas <- seq(0.02, 0.3, 0.002)
  first <- counts$counts[, c(TRUE, FALSE)]
  root <- stats::ppoints(150)
  logs <- vapply(1 / thetas - 1, function(precision) {
    terms <- outer(0:40, precision * root, function(copies, shape) {
      lbeta(shape + copies, precision - shape + 40 - copies) - lbeta(shape, precision - shape)
    })
    apply(first, 2, function(copies) log(mean(exp(colSums(terms[copies + 1, ])))))
  }, numeric(30))
  at_mean <- function(locus, used) {
    posterior <- exp(colSums(logs[used, ]) - max(colSums(logs[used, ])))
    stats::spline(thetas, logs[locus, ], xout = stats::weighted.mean(thetas, posterior))$y
  }
  held_out <- sum(vapply(1:30, function(locus) at_mean(locus, -locus), 0))
  optimism <- sum(vapply(1:30, at_mean, 0, used = 1:30)) - held_out
  expect_lt(abs(compare_strata(fit, fit, seed = 1)$elpd[1] - held_out), 0.2 * optimism)
})

test_that("a filter before subsetting does not pass for a hierarchy", {
  ranked <- compare_strata(fit_case("filtered-then-subset.csv.gz"), ~ region / population,
                           ~population, seed = 1)
  flat <- ranked[ranked$strata == "~ population", ]
  expect_gte(flat$elpd_diff, -2 * flat$se_diff)
})

test_that("a locus too unlikely to score is refused, not scored as any other such locus", {
  skip_on_cran()
  withr::local_seed(1)
  counts <- simulate_units(600, 2, rep(3e-4, 2), rep(3e-4, 8), copies = 2000)
  fit <- fit_fst(counts, ess = 50, seed = 1)
  fit$counts$counts[, 1:2] <- rep(c(100L, 1900L, 1900L, 100L), each = 4)
  expect_error(compare_strata(fit, fit), "too unlike the rest", class = "fstbayes_error_limit")
})

test_that("fits that cannot be compared are refused", {
  withr::local_seed(4)
  counts <- simulate_units(6, 3, rep(0.05, 2), rep(0.05, 4))
  fit <- function(counts, ...) fit_fst(counts, ..., ess = 30, seed = 1)
  whole <- fit(counts)
  expect_refusal(compare_strata(whole), "two or more fits")
  expect_refusal(compare_strata(counts, ~population), "two or more formulas")
  expect_refusal(compare_strata(whole, whole, ~population), "two or more fits")
  expect_refusal(compare_strata(whole, whole, model = "beta"), "cannot be given with a fit")
  expect_refusal(compare_strata(whole, fit(counts[, 1:5])), "differ in their loci")
  expect_refusal(compare_strata(whole, fit(counts, inbreeding = 0.5)), "differ in their inbreeding")
  expect_output(print(compare_strata(whole, whole)), "Within two standard errors")
})
