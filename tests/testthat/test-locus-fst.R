quick_fit <- function(counts, ...) fit_fst(counts, ..., ess = 30, seed = 1, threads = 2)

test_that("outliers are found at their level and in their direction", {
  withr::local_seed(1)
  effects <- matrix(0, 50, 2)
  effects[1:4, ] <- c(3, 3, 0, -3, 3, 0, 2.5, -3)
  populations <- rep(c(0.03, 0.06, 0.2), 6)
  fit <- quick_fit(simulate_units(50, 8, rep(0.06, 6), populations, 100, effects = effects))
  loci <- locus_fst(fit, prob = 0.999, threads = 1)
  expect_identical(which(loci$probability > 0.9), 1:4)
  expect_identical(loci$direction[1:4], c("high", "high", "high", "low"))
  truth <- colMeans(stats::plogis(outer(stats::qlogis(populations), effects[, 2], `+`)))
  expect_true(all(loci$lower_population < truth & truth < loci$upper_population))
  expect_gt(loci$theta_region[2], 3 * loci$theta_region[3])
  expect_equal(loci$mean, 1 - (1 - loci$theta_region) * (1 - loci$theta_population))
  expect_identical(loci, locus_fst(fit, prob = 0.999, threads = 2))
  expect_setequal(summary(loci, fdr = 0.02)$locus, paste0("L", 1:4))
  expect_output(print(loci, fdr = 0.02), "3 high and 1 low")
})

test_that("selected loci are found on landscapes that the strata do not describe", {
  withr::local_seed(2)
  for (name in c("refugia", "expansion")) {
    data <- landscape(name, 2000, 60, 100)
    loci <- locus_fst(quick_fit(landscape_counts(data)))
    called <- loci$q_value < 0.1
    expect_gt(sum(called & data$selected), 0.6 * best_cut_off(data))
    expect_lt(mean(!data$selected[called]), 0.25)
    expect_false(is.unsorted(loci$q_value[order(-loci$probability, loci$q_value)]))
  }
})

test_that("many outliers that share a pattern are not learnt as structure", {
  data <- withr::with_seed(8, landscape("expansion", 1500, 100))
  called <- locus_fst(quick_fit(landscape_counts(data)))$q_value < 0.1
  expect_gt(sum(called & data$selected), 0.5 * best_cut_off(data))
})

test_that("linked copies of the loci change little", {
  data <- withr::with_seed(1, landscape("refugia", 300, 10, 100))
  fit <- quick_fit(landscape_counts(data))
  single <- locus_fst(fit)
  fit$counts <- repeated_counts(data, 12)
  linked <- locus_fst(fit)
  expect_gt(max(single$probability), 0.9)
  expect_lt(max(abs(linked$probability - rep(single$probability, each = 12))), 0.2)

  blocks <- rlang::set_names(linked$chromosome, linked$locus)
  fit$counts$loci[c("chromosome", "position")] <- NULL
  expect_equal(locus_fst(fit, blocks = blocks)$probability, linked$probability)
})

test_that("neutral clusters of identical SNPs are not called", {
  withr::local_seed(1)
  for (run in 1:4) {
    counts <- repeated_counts(landscape("refugia", 25, 0), 30)
    expect_gt(min(locus_fst(quick_fit(counts))$q_value), 0.1)
  }
})

test_that("the learnt covariance is that of the landscape", {
  withr::local_seed(3)
  loci <- locus_fst(quick_fit(landscape_counts(landscape("refugia", 2000, 0))))
  covariance <- details_of(loci)$covariance
  half_distance <- outer(diag(covariance), diag(covariance), `+`) / 2 - covariance
  same <- outer(1:16 <= 8, 1:16 <= 8, `==`)
  expect_equal(mean(half_distance[same & upper.tri(same)]), 0.01, tolerance = 0.2)
  expect_equal(mean(half_distance[!same]), 0.11, tolerance = 0.2)
  expect_gt(min(loci$q_value), 0.1)
})

test_that("fixation in some regions, missing data and pure lines make no outliers", {
  withr::local_seed(4)
  fixed <- simulate_units(800, 2, c(0.7, 0.35, 0.7), rep(c(0.07, 0.35, 0.7), 4), copies = 20)
  pure <- simulate_units(800, 2, 0, c(0.999, rep(0.05, 4)))
  gaps <- landscape("expansion", 1000, 0)
  gaps$copies <- stats::rbinom(length(gaps$counts), 40, stats::runif(nrow(gaps$counts), 0.1)) *
    (stats::runif(length(gaps$counts)) > 0.15)
  gaps$counts[] <- stats::rhyper(length(gaps$counts), gaps$counts, 40 - gaps$counts, gaps$copies)
  for (counts in list(fixed, pure, landscape_counts(gaps))) {
    loci <- suppressWarnings(locus_fst(quick_fit(counts)), "fstbayes_warning_convergence")
    expect_gt(min(loci$q_value), 0.1)
    expect_true(all(loci$lower < loci$mean & loci$mean < loci$upper, na.rm = TRUE))
  }
})

test_that("genotypes, pools and dominant markers give one neutral theta", {
  withr::local_seed(5)
  frequencies <- unit_frequencies(300, 2, 0, rep(0.1, 8), root_weight = 3)
  for (as in c("genotypes", "reads", "dominant")) {
    counts <- sample_diploids(frequencies, 1, 20, 0.3, as)
    loci <- locus_fst(quick_fit(counts, inbreeding = 0.3))
    expect_equal(mean(loci$mean, na.rm = TRUE) / 0.1, 1, tolerance = 0.15, label = as)
    expect_gt(min(loci$q_value), 0.1)
  }
})

test_that("one microsatellite in thirteen cannot hide, and its population is named", {
  withr::local_seed(6)
  frequencies <- unit_frequencies(13, 8, 0, rep(0.01, 24))
  frequencies[[5]][1, ] <- c(0.93, rep(0.01, 7))
  counts <- counts_of(lapply(frequencies, draw_multinomial, size = 100), 1)
  loci <- locus_fst(quick_fit(counts))
  expect_identical(which(loci$probability > 0.5), 1L)
  expect_identical(loci$populations[1], "p5")
  expect_snapshot(print(loci[1, ], digits = 1),
                  transform = function(lines) sub(" +[0-9.]+e-[0-9]+$", " tiny", lines))
})

test_that("a low outlier with an excess of heterozygotes is marked", {
  withr::local_seed(7)
  frequencies <- unit_frequencies(150, 2, 0, rep(0.15, 20), root_weight = 3)
  even <- function(p) rbind(matrix(0.5, 8, 2), p[-(1:8), ])
  counts <- sample_diploids(lapply(frequencies, even), 1, 30)
  counts$counts[, 1:8] <- 30L
  counts$genotypes$homozygotes[, 1:8] <- 0L
  loci <- locus_fst(quick_fit(counts))
  expect_true(all(loci$q_value[1:8] < 0.1 & loci$direction[1:8] == "low"))
  expect_identical(which(loci$artefact), 1:4)
  expect_equal(loci$fis[1:4], rep(-1, 4))
  expect_output(print(loci), "likely artefacts")
  expect_identical(sum(plot(loci)$data$call == "likely artefact"), 4L)
})

test_that("two populations, loci of one allele and too few loci are handled", {
  withr::local_seed(4)
  samples <- lapply(unit_frequencies(8, 3, 0, rep(0.1, 2)), draw_multinomial, size = 30)
  samples <- lapply(samples, rbind, c(30, 0, 0))
  loci <- locus_fst(counts_of(samples, 1), ess = 30, seed = 1)
  expect_named(loci, c("locus", "heterozygosity", "mean", "lower", "upper", "probability",
                       "direction", "q_value", "populations"))
  expect_identical(which(is.na(loci$mean)), 9L)
  expect_identical(c(loci$q_value[9], loci$heterozygosity[9]), c(1, 0))
  few <- counts_of(lapply(samples, utils::tail, 3), 1)
  expect_refusal(locus_fst(few, ess = 30), "takes 3 variable loci")
})

test_that("a fit saved by the first release is scanned", {
  loci <- locus_fst(readRDS(test_path("saved", "fstbayes_fst-1.rds"))$result)
  expect_snapshot(print(loci))
})
