# Hudson's estimator from its definition, for one pair of rows of the counts.
hudson_by_definition <- function(counts, pair) {
  by_locus <- split(seq_along(counts$alleles), locus_of_alleles(counts))
  parts <- vapply(by_locus, function(columns) {
    copies <- counts$counts[pair, columns, drop = FALSE]
    sizes <- rowSums(copies)
    within <- mean(1 - rowSums(copies * (copies - 1)) / (sizes * (sizes - 1)))
    if (min(sizes) < 2) c(0, 0) else c(within, 1 - sum(copies[1, ] * copies[2, ]) / prod(sizes))
  }, numeric(2))
  1 - sum(parts[1, ]) / sum(parts[2, ])
}

test_that("every pair is Hudson's estimator, with missing and tiny samples", {
  withr::local_seed(1)
  sizes <- replicate(6, sample(c(0, 1, 2, 9, 30), 150, TRUE), simplify = FALSE)
  counts <- simulate_units(150, 4, c(0.1, 0.2), rep(0.05, 6), sizes)
  pairs <- pairwise_fst(counts)
  expect_equal(pairs$estimate, c(utils::combn(6, 2, hudson_by_definition, counts = counts)))
  expect_true(all(pairs$lower <= pairs$estimate & pairs$estimate <= pairs$upper))
  expect_identical(pairwise_fst(counts, threads = 1), pairwise_fst(counts, threads = 2))
  expect_message(pairwise_fst(counts, seed = 3), class = "fstbayes_message_unused")
})

test_that("samples of one population are near 0, however small, inbred or pooled", {
  withr::local_seed(2)
  same <- unit_frequencies(4000, 2, 0, rep(0, 4))
  results <- list(
    pairwise_fst(sample_diploids(same, 1, 1, 0, "counts")),
    pairwise_fst(sample_diploids(same, 1, 2, 0.8)),
    pairwise_fst(sample_diploids(same, 1, 3, 0.8, "counts"), inbreeding = 0.8),
    pairwise_fst(sample_diploids(same, 1, 3, 0, "reads")),
    pairwise_fst(sample_diploids(same, 1, 4, 0, "dominant"))
  )
  for (pairs in results) {
    expect_true(all(abs(pairs$estimate) < 4 * pairs$sd & pairs$sd < 0.02))
  }
  # Left uncorrected, the inbred counts would show 0.8 / 5.
  expect_gt(min(pairwise_fst(sample_diploids(same, 1, 3, 0.8, "counts"))$lower), 0.1)
})

test_that("pairs recover the model's thetas at both levels", {
  withr::local_seed(3)
  regions <- c(0.02, 0.1, 0.2)
  frequencies <- unit_frequencies(3000, 2, regions, rep(0.1, 9))
  truth <- c(utils::combn(regions, 2, mean))
  for (as in c("genotypes", "dominant")) {
    counts <- sample_diploids(frequencies, 3, 15, 0.3, as)
    pairs <- pairwise_fst(counts, level = "region", inbreeding = if (as == "dominant") 0.3)
    expect_lt(max(abs(pairs$estimate - truth) / pairs$sd), 4)
  }
  counts <- sample_diploids(frequencies, 3, 15)
  lone <- select_counts(counts, 3:9, seq_along(counts$alleles))
  pairs <- pairwise_fst(lone, level = "region")
  expect_lt(max(abs(pairs$estimate - truth) / pairs$sd), 4)
})

test_that("intervals cover with few loci and with many", {
  withr::local_seed(4)
  for (loci in c(8, 200)) {
    covered <- replicate(8, {
      pairs <- pairwise_fst(simulate_units(loci, 3, 0, rep(0.08, 30), 20), prob = 0.8, threads = 1)
      mean(pairs$lower < 0.08 & 0.08 < pairs$upper)
    })
    expect_lt(abs(mean(covered) - 0.81), 0.08)
  }
})

test_that("a fit and its data agree, and the methods keep the units' names", {
  fit <- fit_fst(gtrunchier, ~ locality / patch, ess = 50, seed = 1)
  pairs <- pairwise_fst(fit, level = "locality")
  expect_equal(pairs, pairwise_fst(gtrunchier, ~ locality / patch, "locality"))
  expect_equal(c(as.dist(pairs)), pairs$estimate)
  expect_identical(labels(as.dist(pairs)), unit_names(fit$counts, "locality"))
  expect_identical(as.matrix(pairs, "upper")[pairs$second[7], pairs$first[7]], pairs$upper[7])
  expect_equal(summary(pairs)$mean, unname(rowSums(as.matrix(pairs)) / 5))
  expect_identical(dim(as.matrix(pairs[1:2, ])), c(3L, 3L))
  expect_identical(class(pairs[c("first", "lower")]), "data.frame")
  expect_output(print(pairs), "15 pairs at the level locality")
  expect_s3_class(ggplot2::ggplot_build(plot(pairs)), "ggplot_built")

  expect_refusal(pairwise_fst(fit, ~ patch), "`strata` cannot be given with a fit")
  expect_refusal(pairwise_fst(fit, level = "valley"), '"locality" or "patch"')
  fit$counts <- NULL
  expect_refusal(pairwise_fst(fit), "needs the counts in memory")
})

test_that("a pair that the data cannot inform is NA, and a single unit is refused", {
  withr::local_seed(5)
  counts <- simulate_units(30, 2, 0, rep(0.1, 3), c(1, 20, 20))
  pairs <- pairwise_fst(counts)
  expect_identical(is.na(pairs$upper), c(TRUE, TRUE, FALSE))
  expect_output(print(pairs), "NA: the pair")
  expect_identical(summary(pairs)$nearest, c(NA, "p3", "p2"))
  expect_refusal(pairwise_fst(counts, level = "region"), "only one region")
})

test_that("Weir and Cockerham's F_ST and Jost's D are hierfstat's, with missing calls", {
  skip_if_not_installed("hierfstat")
  withr::local_seed(6)
  study <- simulate_study(6, 5, 0.1, populations = 3, sizes = c(4, 9, 20), selfing = 0.6,
                          missing = 0.1)
  table <- hierfstat_table(study)
  counts <- study_counts(study)
  expect_equal(pairwise_fst(counts, "weir_cockerham")$estimate,
               c(as.dist(hierfstat::pairwise.WCfst(table))))
  overall <- hierfstat::basic.stats(table[table$population <= 2, ], digits = 12)$overall
  expect_equal(pairwise_fst(counts, "jost_d")$estimate[1], overall[["Dest"]])
  expect_equal(pairwise_fst(counts, "gst_hedrick")$estimate[1],
               overall[["Fstp"]] / (1 - overall[["Hs"]]))
})

test_that("fixed differences give 1, and no p-value is below what shuffling could give", {
  fixed <- data.frame(population = rep(c("a", "b"), each = 2), L1 = rep(c("1/1", "2/2"), each = 2))
  for (statistic in names(pair_statistics)) {
    pairs <- pairwise_fst(fixed, ~population, statistic = statistic)
    expect_equal(c(pairs$estimate, pairs$p_value), c(1, 1 / 3))
  }
})

test_that("p-values are uniform for inbred samples of one population, and small for two", {
  withr::local_seed(7)
  same <- study_counts(simulate_study(12, 6, 0, populations = 40, sizes = 12, selfing = 8 / 9))
  pairs <- pairwise_fst(same)
  expect_lt(abs(mean(pairs$p_value < 0.2) - 0.2), 0.1)
  expect_lt(abs(mean(pairs$estimate < 0) - 0.5), 0.15)
  expect_equal(pairs$q_value, p.adjust(pairs$p_value, "BH"))
  expect_gt(mean(pairwise_fst(same, inbreeding = 0)$p_value < 0.2), 0.8)
  expect_lt(max(pairwise_fst(study_counts(simulate_study(12, 6, 0.1)))$q_value), 1e-4)
})

test_that("repeating every locus within its block adds no evidence", {
  withr::local_seed(8)
  study <- simulate_study(150, 2, 0.01, populations = 4)
  single <- pairwise_fst(study_counts(study))
  study$copies <- study$copies[, rep(1:150, each = 6), ]
  blocks <- rlang::set_names(rep(1:150, each = 6), paste0("L", 1:900))
  repeated <- pairwise_fst(study_counts(study), blocks = blocks)
  expect_equal(repeated$estimate, single$estimate)
  expect_equal(repeated$sd, single$sd, tolerance = 0.02)
  expect_equal(qnorm(repeated$p_value), qnorm(single$p_value), tolerance = 0.05)
})

test_that("a polyploid's copies are not taken as independent", {
  withr::local_seed(9)
  counts <- study_counts(simulate_study(400, 2, 0, 3, sizes = 5, selfing = 0.9, ploidy = 4))
  expect_lt(max(abs(pairwise_fst(counts)$estimate)), 0.06)
  expect_gt(min(pairwise_fst(counts, inbreeding = 0)$estimate), 0.08)
})

test_that("the heat map names regions, marks pairs that do not differ, and survives an outgroup", {
  withr::local_seed(10)
  study <- simulate_study(300, 2, c(0, 0, 0.02, 0.04, 0.06, 0.95), regions = 2)
  pairs <- pairwise_fst(study_counts(study, ~ region / population))
  built <- ggplot2::ggplot_build(plot(pairs))
  expect_identical(sum(startsWith(built$data[[2]]$label, "(")), 2L * sum(pairs$q_value > 0.05))
  expect_setequal(built$layout$panel_params[[1]]$y.sec$get_labels(), c("r1", "r2"))
  ingroup <- pairs$estimate[pairs$second != "p6"]
  expect_gt(diff(range(rank_shades(pairs$estimate)$of(ingroup))), 0.3)
})

test_that("pairs print with their tests", {
  expect_snapshot(pairwise_fst(gtrunchier, ~ locality / patch, "locality", statistic = "jost_d"))
  bands <- sample_diploids(unit_frequencies(20, 2, 0, c(0.1, 0.1)), 1, 10, 0, "dominant")
  expect_refusal(pairwise_fst(bands, "jost_d"), "dominant markers hide")
})
