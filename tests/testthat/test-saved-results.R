saved_result <- function(name) {
  readRDS(testthat::test_path("saved", paste0(name, ".rds")))$result
}

test_that("saved results open whole", {
  files <- list.files(test_path("saved"), full.names = TRUE)
  expect_gte(length(files), 13)
  withr::local_pdf(NULL)
  for (file in files) {
    saved <- readRDS(file)
    expect_output(print(saved$result))
    found <- summary(saved$result)
    if (basename(file) == "allele_counts-1.rds") {
      # The saved value lacks the correction for sample size, which raises it.
      expect_true(all(found$gene_diversity >= saved$summary$gene_diversity))
      found$gene_diversity <- saved$summary$gene_diversity
    }
    expect_equal(found, saved$summary, tolerance = 1e-6, label = basename(file))
    expect_s3_class(as.data.frame(saved$result), "data.frame")
    expect_no_error(print(plot(saved$result)))
  }
})

test_that("saved results give their estimates", {
  for (class in c("weir_cockerham", "fstbayes_fst", "fstbayes_partition", "population_fst",
                  "pairwise_fst", "locus_fst")) {
    result <- saved_result(paste0(class, "-1"))
    expect_identical(rownames(confint(result)), names(coef(result)), label = class)
  }
})

test_that("saved counts serve as input, and give what the same counts give today", {
  old <- saved_result("allele_counts-1")
  new <- allele_counts(gtrunchier[gtrunchier$patch <= 8, ], ~ locality / patch,
                       keep_genotypes = FALSE)
  analyses <- list(
    function(x) weir_cockerham(x, seed = 1), pairwise_fst, function(x) population_diversity(x)$he,
    function(x) check_data(x)$loci$fis, function(x) filter_data(x, maf = 0.1)$counts,
    function(x) test_differentiation(x, seed = 1)$phi, function(x) x[1:3, 1:2]$counts,
    function(x) coef(fit_fst(x, ess = 20, chains = 2, seed = 1)),
    function(x) coassignment(fit_partition(x, seed = 1))
  )
  for (analysis in analyses) {
    expect_equal(analysis(old), analysis(new))
  }
})

test_that("saved fits and models serve as input", {
  fit <- saved_result("fstbayes_fst-1")
  expect_equal(pairwise_fst(fit), pairwise_fst(fit$counts))
  expect_identical(locus_fst(fit)$locus, fit$counts$loci$locus)
  expect_identical(gene_flow(fit)$from, "theta_II_star")
  expect_identical(population_fst(fit, ess = 50, seed = 1)$unit,
                   saved_result("population_fst-1")$unit)
  expect_true(is.finite(pp_check(fit, replicates = 20, seed = 1)$p_value[1]))
  flat <- fit_fst(fit$counts, ~population, ess = 50, seed = 1)
  expect_length(compare_strata(fit, flat, seed = 1)$elpd, 2)

  groups <- saved_result("fstbayes_partition-1")
  expect_named(best_partition(groups), groups$populations)
  expect_equal(sum(group_counts(groups)$probability), 1)
  expect_identical(dimnames(divergence(groups)), dimnames(coassignment(groups)))

  model <- saved_result("process_model-1")
  expect_equal(coef(stationary_moments(model))[["theta_II"]],
               coef(saved_result("stationary_moments-1"))[["theta_II"]])
  expect_identical(nrow(simulate(model, 3, seed = 1)$loci), 3L)
})
