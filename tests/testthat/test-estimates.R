without_estimates <- c("allele_counts", "allele_files", "data_check", "fst_check",
                       "strata_comparison", "process_model", "allele_trajectories")
without_intervals <- c("differentiation_test", "window_fst", "stationary_moments",
                       "simulated_theta")

test_that("coef() and confint() work alike on every result that has estimates", {
  results <- example_results()
  for (class in setdiff(names(results), without_estimates)) {
    estimates <- coef(results[[class]])
    expect_true(is.numeric(estimates) && rlang::is_dictionaryish(estimates), label = class)
    expect_gt(sum(is.finite(estimates)), 0, label = class)
    if (class %in% without_intervals) {
      expect_refusal(confint(results[[class]]), "no intervals")
      next
    }
    limits <- confint(results[[class]])
    expect_identical(dimnames(limits), list(names(estimates), c("2.5 %", "97.5 %")), label = class)
    expect_true(all(limits[, 1] <= limits[, 2], na.rm = TRUE), label = class)
    expect_identical(confint(results[[class]], names(estimates)[1], 0.95),
                     confint(results[[class]], 1), label = class)
  }
  expect_refusal(coef(results$fst_check), "no estimates")
})

test_that("the estimates are those of the result's own table", {
  results <- example_results()
  pairs <- results$pairwise_fst
  name <- paste(pairs$first[2], "&", pairs$second[2])
  expect_identical(coef(pairs)[[name]], pairs$estimate[2])
  expect_identical(c(confint(pairs, name)), c(pairs$lower[2], pairs$upper[2]))
  expect_length(coef(pairs[0, ]), 0)
  diversity <- results$population_diversity
  birch <- diversity$population == "Birch"
  expect_identical(c(confint(diversity, "he[Birch]")),
                   c(diversity$he_lower[birch], diversity$he_upper[birch]))
  both <- population_diversity(results$allele_counts, by = "both")
  expect_identical(coef(both)[["he[Birch:snp2]"]],
                   both$he[both$population == "Birch" & both$locus == "snp2"])
  expect_identical(coef(results$gene_flow)[["Nm[fst]"]], results$gene_flow$median)
})

test_that("another level is given where the result allows it, and refused elsewhere", {
  results <- example_results()
  for (result in results[c("fstbayes_fst", "migration_fit")]) {
    expect_identical(unname(confint(result, level = 0.5)[, "25 %"]),
                     summary(result, prob = 0.5)$lower)
  }
  expect_refusal(confint(results$pairwise_fst, level = 0.5), "prob = 0.5")
  narrow <- pairwise_fst(results$allele_counts, prob = 0.5)
  expect_identical(colnames(confint(narrow)), c("25 %", "75 %"))
  expect_refusal(confint(narrow, level = 95), "level")
  expect_refusal(confint(narrow, "nobody"), "nobody")
})
