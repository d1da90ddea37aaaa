test_that("eight weakly different populations are not called one", {
  rows <- utils::read.csv(test_path("weakly-different.csv"))
  fit <- fit_partition(rows, ~ population, seed = 1)
  expect_lt(homogeneity_p(fit$counts), 1e-13)
  expect_lt(group_counts(fit)$probability[1], 1e-6)
  expect_true(is_partition(fit, 1:8))
  gst <- summary(fit)[2, ]
  expect_true(gst$lower > 0 && gst$lower < 0.004 * 7 / 8 && 0.004 * 7 / 8 < gst$upper)
})

test_that("probabilities are calibrated where differences are small", {
  skip_on_cran()
  withr::local_seed(1)
  pairs <- do.call(rbind, replicate(100, simplify = FALSE, {
    truth <- random_groups(c(0.001, 0.01), ancestral_frequencies(12, 10))
    given <- coassignment(fit_partition(sample_counts(truth$frequencies, 50), threads = 1))
    cbind(given[lower.tri(given)],
          outer(truth$membership, truth$membership, `==`)[lower.tri(given)])
  }))
  # The Brier score is 0.08 with a standard error of 0.01; guessing would give 0.2.
  expect_lt(mean((pairs[, 1] - pairs[, 2])^2), 0.115)
  expect_lt(mean(pairs[pairs[, 1] < 0.05, 2]), 0.05)
  expect_gt(mean(pairs[pairs[, 1] > 0.75, 2]), 0.78)
})

test_that("a large difference does not hide a small one, even beside a tiny sample", {
  withr::local_seed(1)
  clades <- drifted_frequencies(ancestral_frequencies(2000), 0.15, 2)
  groups <- c(drifted_frequencies(clades[[1]], 0.005, 2), clades[2])
  counts <- sample_counts(groups[c(1, 1, 2, 2, 3, 3)])
  expect_true(is_partition(fit_partition(counts), c(1, 1, 2, 2, 3, 3)))
  expect_true(is_partition(fit_partition(counts, model = "baps"), c(1, 1, 1, 1, 2, 2)))

  # One individual at one locus could belong to any group, and links none.
  counts$counts[6, ] <- c(1L, 1L, integer(ncol(counts$counts) - 2))
  together <- coassignment(fit_partition(counts))
  expect_lt(together[1, 3], 0.01)
  expect_true(all(together[6, 1:5] > 0.03 & together[6, 1:5] < 0.7))
})

test_that("groups along a coast pass a test of homogeneity", {
  withr::local_seed(1)
  for (step in c(0.0003, 0.001, 0.003)) {
    counts <- sample_counts(coast_frequencies(ancestral_frequencies(1000), 10, step), 30)
    best <- best_partition(fit_partition(counts))
    groups <- Filter(function(members) length(members) > 1, split(seq_along(best), best))
    expect_gt(min(1, vapply(groups, homogeneity_p, 0, counts = counts)), 1e-4)
  }
})

test_that("many identical populations stay one group, and a single outlier is found", {
  withr::local_seed(1)
  fit <- fit_partition(simulate_groups(rep(1, 40), 0.05, 500), method = "anneal")
  expect_true(is_partition(fit, rep(1, 40)))
  outlier <- c(rep(1, 59), 2)
  expect_true(is_partition(fit_partition(simulate_groups(outlier, 0.01, 500), method = "anneal"),
                           outlier))
})

test_that("chains over many samples of a few populations converge in one round", {
  withr::local_seed(1)
  membership <- rep(1:3, 40)
  fit <- fit_partition(simulate_groups(membership, 0.05, 10, 10), seed = 1, max_draws = 1)
  expect_true(fit$converged)
  expect_true(is_partition(fit, membership))
})

test_that("the detectable F_ST is found by Pearson's test 95 times in 100", {
  withr::local_seed(1)
  root <- ancestral_frequencies(50, 5, 3)
  fit <- fit_partition(sample_counts(list(root, root), 30))
  expect_identical(as.data.frame(fit)$detectable_fst, unname(fit$detectable_fst))
  found <- replicate(400, {
    homogeneity_p(sample_counts(drifted_frequencies(root, mean(fit$detectable_fst), 2), 30)) < 0.05
  })
  expect_lt(abs(mean(found) - 0.95), 0.04)
})

test_that("gst has no bias that many loci would show, with missing loci and inbreeding too", {
  withr::local_seed(1)
  for (fst in c(0.02, 0.4)) {
    frequencies <- drifted_frequencies(ancestral_frequencies(10000, 2, 0.3), fst, 3)[c(1, 1, 2, 3)]
    for (counts in list(sample_counts(frequencies, c(4, 10, 5, 20), missing = 0.3),
                        sample_genotypes(frequencies, 6, 0.8))) {
      gst <- summary(fit_partition(counts))[2, ]
      expect_lt(abs(gst$mean - nei_gst(frequencies)), 3 * gst$sd)
      expect_lt(gst$sd, 0.02 * (fst + 0.1))
    }
  }
})

test_that("a saved pairwise fit keeps its results, and says what it cannot repeat", {
  fit <- readRDS(test_path("saved", "fstbayes_partition-1.rds"))$result
  expect_equal(unname(coassignment(fit)), fit$coassignment)
  expect_true(all(divergence(fit)[1, 3:4] > divergence(fit)[1, 2]))
  expect_error(locus_support(fit), "Fit it again", class = "fstbayes_error_input")
})

test_that("printed results name the groups and the difference that could be missed", {
  counts <- withr::with_seed(2, simulate_groups(c(1, 2, 2, 3, 4, 4, 4), 0.1, 20, 6,
                                                individuals = c(20, 10, 40, 20, 20, 20, 20)))
  rounded <- function(lines) gsub("(0[.]0*[1-9])[0-9]+", "\\1", lines)
  expect_snapshot(fit_partition(counts, seed = 1), transform = rounded)
  expect_snapshot(fit_partition(counts, model = "baps", method = "anneal", seed = 1),
                  transform = rounded)
  # The figures of chains differ among processors.
  stopped <- suppressWarnings(fit_partition(counts, method = "mcmc", ess = 1e5, max_draws = 1,
                                            seed = 1))
  stopped$shortfall <- "R-hat of the log weight is 1.020."
  expect_snapshot(stopped, transform = function(lines) gsub("[0-9][0-9.,]*", "#", lines))
})

test_that("inbred polyploids of one population are not split, even beside a diploid", {
  withr::local_seed(1)
  call_at <- function(frequency, ploidy) {
    copies <- matrix(+(stats::runif(80 * 4) < frequency), 80)
    copies[] <- ifelse(stats::runif(80) < 0.3 & col(copies), copies[, 1], copies)
    rowSums(copies * (col(copies) <= ploidy))
  }
  for (ploidy in list(rep(4, 80), c(2, rep(4, 79)))) {
    dosages <- vapply(stats::runif(400, 0.1, 0.9), call_at, numeric(80), ploidy)
    colnames(dosages) <- paste0("L", 1:400)
    counts <- allele_counts(data.frame(pop = rep(1:4, 20), ploidy, dosages))
    fit <- fit_partition(counts, seed = 1)
    expect_equal(fit$inbreeding, 0.3, tolerance = 0.05)
    expect_true(is_partition(fit, rep(1, 4)))
    expect_true(is_partition(fit_partition(counts, inbreeding = 0.3, seed = 1), rep(1, 4)))
  }
})
