test_that("places come from names, contigs and tags", {
  withr::local_seed(1)
  counts <- simulate_hierarchy(12, 6, 0.1, 0.1, keep_unseen = TRUE)
  copies <- counts$counts[, rep(2 * rep(1:12, each = 20), each = 2) - 1:0]
  blocks_of <- function(locus = sprintf("snp_%03d", 1:240), ...) {
    loci <- list(locus = locus, alleles = rep(2L, 240), ...)
    linked <- new_allele_counts(list(population = 1:6), loci, rep(1:2, 240), copies)
    details_of(weir_cockerham(linked, seed = 1))$bootstrap$blocks
  }
  clusters <- as.character(rep(1:12, each = 20))
  variable <- sum(apply(matrix(colSums(counts$counts), 2), 2, min) > 0)
  expect_equal(blocks_of(paste0("c", clusters, ":", 1:20)), variable)
  expect_equal(blocks_of(chromosome = clusters), variable)
  expect_equal(blocks_of(tag = clusters), variable)
  expect_equal(blocks_of(), 20 * variable)
})

test_that("few linked clusters give the intervals of as many loci, and the print says why", {
  withr::local_seed(3)
  table <- as.data.frame(simulate_hierarchy(6, 8, 0.1, 0.1, individuals = 20))
  linked <- do.call(rbind, lapply(1:30, function(copy) {
    transform(table, chromosome = locus, position = 10 * copy, locus = paste(locus, copy))
  }))
  width <- function(fit) c(confint(fit, c("fst", "theta_II_star")) %*% c(-1, 1))
  fit <- fit_fst(linked, seed = 1)
  expect_equal(width(fit) / width(fit_fst(table, seed = 1)), c(1, 1), tolerance = 0.3)
  expect_output(print(fit), "few\\s+independent\\s+blocks")
  blocks <- tapply(linked$chromosome, linked$locus, min)
  expect_identical(fit_fst(linked[1:4], blocks = blocks, seed = 1)$draws, fit$draws)
  one <- fit_fst(linked[linked$chromosome == 1, ], seed = 1)
  expect_gt(min(width(one) / width(fit)), 1.5)
})

test_that("markers of one kind, which sort together by name, do not pass for linked", {
  withr::local_seed(2)
  kind <- function(theta, name) {
    data <- as.data.frame(simulate_hierarchy(60, 8, theta, 0.1, rep(0.25, 4)))
    transform(data, locus = paste0(name, locus))
  }
  data <- rbind(kind(0.02, "a"), kind(0.15, "b"))
  mixed <- transform(data, locus = paste0(substring(locus, 2), substring(locus, 1, 1)))
  sd_of <- function(data) summary_row(fit_fst(data, ess = 1000, seed = 1), "theta_II_star")$sd
  expect_equal(sd_of(data) / sd_of(mixed), 1, tolerance = 0.2)
})

test_that("a lone population's loci are taken for linked only if they are", {
  withr::local_seed(1)
  sample_of <- function(run) {
    frequencies <- rep(stats::runif(4000 / run), each = run)
    counts <- sample_linked(list(cbind(frequencies, 1 - frequencies)), 20, run)
    counts$loci$chromosome <- 1
    counts
  }
  width_of <- function(diversity) diversity$he_upper - diversity$he_lower
  diversity_of <- function(counts) as.data.frame(population_diversity(counts))
  free <- sample_of(1)
  unplaced <- replace(free, "loci", list(free$loci[c("locus", "alleles")]))
  expect_equal(width_of(diversity_of(free)) / width_of(diversity_of(unplaced)), 1, tolerance = 0.15)
  linked <- do.call(rbind, lapply(1:40, function(run) diversity_of(sample_of(20))))
  expect_equal(stats::median(width_of(linked)) / (3.92 * stats::sd(linked$he)), 1, tolerance = 0.3)
})
