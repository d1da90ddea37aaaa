test_that("filters give the data that filtering the table would, in their stated order", {
  withr::local_seed(1)
  study <- simulate_study(80, 2, 0.1, 3, sizes = 10, missing = 0.15, root_weight = 0.4)
  study <- plant_fault(study, "sparse individual", 4)
  filtered <- filter_data(study_counts(study), 0.5, 0.2, maf = 0.1)

  copies <- study$copies[-4, , ]
  frequency <- apply(copies == 1, 2, mean, na.rm = TRUE)
  kept <- colMeans(is.na(copies[, , 1])) <= 0.2 & pmin(frequency, 1 - frequency) >= 0.1 - 1e-12
  by_hand <- study_counts(list(strata = study$strata[-4, ], copies = copies[, kept, ]),
                          loci = paste0("L", which(kept)))
  fields <- c("loci", "counts", "genotypes", "individuals")
  expect_equal(filtered[fields], by_hand[fields])
  removed <- filtered$set_aside[filtered$set_aside$what != "allele", ]
  expect_identical(unique(removed$reason),
                   c("over 50% missing", "over 20% missing", "minor-allele frequency below 0.1"))
  expect_setequal(removed$name, c("i4", paste0("L", which(!kept))))
  expect_output(print(filtered), "1 individual (over 50% missing): i4", fixed = TRUE)
})

test_that("nothing goes unasked, and a limit itself passes", {
  counts <- study_of_calls(c("a", "b"), rep(c(11, 12), c(9, 1)), rep(c(12, NA), c(7, 3)), 11)
  expect_identical(filter_data(counts), counts)
  expect_identical(filter_data(counts, 1 / 3, 0.3, 0), counts)
  expect_identical(filter_data(counts, maf = 0.05)$loci$locus, c("L1", "L2"))
  expect_identical(filter_data(counts, mac = 2)$loci$locus, "L2")
  expect_refusal(filter_data(counts, mac = 9), "leave no locus")
  expect_refusal(filter_data(counts, locus_missing = 20), "from 0 to 1")
  expect_refusal(filter_data(counts, problems = "paralogs"), "heterozygote excess")
  expect_refusal(filter_data(counts, one_per_tag = TRUE), "needs the tag")
})

test_that("the best typed individual of a clone stays, overall or in each population", {
  withr::local_seed(2)
  study <- simulate_study(200, 2, 0.02, populations = 2, sizes = 15)
  study$copies[c(2, 3, 16), , ] <- study$copies[c(1, 1, 1), , ]
  study$copies[c(1, 3, 16), 1:5, ] <- NA
  gone <- function(...) {
    setdiff(study$strata$individual, filter_data(study_counts(study), ...)$individuals$individual)
  }
  expect_identical(gone(one_per_clone = TRUE), c("i1", "i3", "i16"))
  expect_identical(gone(one_per_clone = "population"), c("i1", "i3"))
})

test_that("a parent goes in place of its several children", {
  expect_identical(most_related(cbind(c(1, 2, 2, 5), c(2, 3, 4, 6)), 1:6), 1:6 %in% c(2, 5))
})

test_that("the best typed SNP of each tag stays", {
  withr::local_seed(3)
  study <- simulate_study(6, 2, 0.05, root_weight = 9)
  study$copies[1:3, c(1, 4), ] <- NA
  counts <- study_counts(study, loci = paste0("tag", c(1, 1, 1, 2, 2, 3), ":", 1:6))
  expect_identical(filter_data(counts, one_per_tag = TRUE)$loci$locus,
                   counts$loci$locus[c(2, 5, 6)])
  counts$loci$tag <- c("a", "a", NA, NA, "b", "b")
  expect_identical(filter_data(counts, one_per_tag = TRUE)$loci$locus, counts$loci$locus[2:5])
})

test_that("counts can be filtered by locus only", {
  withr::local_seed(4)
  counts <- simulate_units(60, 2, 0, rep(0.1, 4), root_weight = 0.3)
  expect_equal(filter_data(counts, maf = 0.1)$counts, filtered_panel(counts, 0.1)$counts)
  expect_refusal(filter_data(counts, individual_missing = 0.5), "genotypes")
  expect_refusal(filter_data(counts, problems = "heterozygote excess"), "needs the genotypes")
})

test_that("the audit lists each filter and what it removed", {
  study <- withr::with_seed(1, simulate_study(60, 2, 0.1, populations = 3, missing = 0.1))
  expect_snapshot(filter_data(study_counts(study), 0.15, 0.15, maf = 0.05))
})
