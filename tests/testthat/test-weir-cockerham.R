estimates_of <- function(...) {
  result <- weir_cockerham(..., replicates = 0, threads = 1)
  stats::setNames(result$estimate, result$variable)
}

# The truth must lie in an interval that misses it once in a thousand data sets.
expect_covered <- function(x, truth, ...) {
  result <- weir_cockerham(x, ..., prob = 0.999, seed = 1, threads = 1)[seq_along(truth), ]
  testthat::expect_true(all(result$lower < truth & truth < result$upper))
  testthat::expect_lt(max(result$upper - result$lower), 0.03)
}

test_that("the snails and the humans give hierfstat's published figures", {
  expect_equal(
    estimates_of(gtrunchier, ~ locality / patch),
    c(`theta[locality]` = 0.5158366, `theta[patch]` = 0.2619806, theta_II_star = 0.6426780,
      f = 0.7628926),
    tolerance = 2e-7
  )
})

test_that("any depth agrees with hierfstat, for diploids and haploids", {
  skip_if_not_installed("hierfstat")
  withr::local_seed(1)
  data <- small_genotypes(alleles = 1:4, loci = 3)
  levels <- data.frame(lapply(data$labels, function(labels) match(labels, unique(labels))))
  levels$plot <- 2 * levels$population + seq_len(39) %% 2
  for (ploidy in 1:2) {
    loci <- data.frame(if (ploidy == 2) 10 * data$first + data$second else data$first)
    for (kept in list(2, 1:2, 1:3)) {
      peer <- hierfstat::varcomp.glob(levels[kept], loci, diploid = ploidy == 2)$F
      depth <- length(kept)
      expected <- unname(c(diag(peer)[1:depth], peer[1, depth], diag(peer)[-(1:depth)]))
      counts <- allele_counts(cbind(levels[kept], loci), ploidy = ploidy)
      expect_equal(unname(estimates_of(counts)), expected, tolerance = 1e-10)
    }
  }
})

test_that("a level that the data cannot inform is NA", {
  counts <- allele_counts(gtrunchier)
  one_locality <- subset(counts, locality == "2")
  expect_equal(estimates_of(one_locality),
               c(`theta[locality]` = NA, estimates_of(one_locality, ~patch)))
  one_patch_each <- counts[c(1, 6, 11), ]
  expect_equal(unname(estimates_of(one_patch_each)),
               unname(c(NA, NA, estimates_of(one_patch_each, ~patch)[-1])))
  expect_output(print(weir_cockerham(one_locality)), "cannot inform\\s+theta\\[locality\\]")
  fixed <- data.frame(pop = rep(1:2, each = 3), loc = rep(c("A/A", "G/G"), each = 3))
  expect_identical(unname(estimates_of(fixed)), c(1, 1, NA))
})

test_that("a locus untyped in a region adds nothing to the comparison of regions", {
  table <- small_counts()
  more <- rbind(table, transform(table[c(3, 4, 7, 8), ], locus = "northern"))
  expect_equal(estimates_of(more)[-2], estimates_of(table)[-2])
  expect_gt(estimates_of(more)[2], estimates_of(table)[2])
})

test_that("pools, stated inbreeding and mixed ploidy recover the simulated truth", {
  withr::local_seed(2)
  frequencies <- nested_frequencies(3000, c(3, 4), c(0.1, 0.05))
  depth <- array(rpois(length(frequencies), 40), dim(frequencies))
  reads <- two_allele_table(draw_binomial(depth, draw_binomial(10, frequencies) / 10), depth, 3)
  expect_covered(allele_counts(reads, pool_size = 5), c(0.1, 0.05, 0.145))
  expect_gt(estimates_of(reads)[2], 0.13)

  selfed <- draw_binomial(10, array(0.8, dim(frequencies)))
  copies <- 2 * draw_binomial(selfed, frequencies) + draw_binomial(20 - 2 * selfed, frequencies)
  expect_covered(two_allele_table(copies, 20, 3), c(0.1, 0.05, 0.145), inbreeding = 0.8)

  population <- rep(1:12, each = 8)
  ploidy <- rep_len(c(2, 2, 2, 1, 4), length(population))
  own <- frequencies[population, ]
  selfed <- ploidy == 2 & runif(length(own)) < 0.4
  dosages <- ifelse(selfed, 2 * draw_binomial(1, own), draw_binomial(ploidy, own))
  table <- data.frame(region = (population - 1) %/% 4, population, ploidy,
                      snp = array(dosages, dim(own)))
  inbreeding <- stats::weighted.mean(0.4 * (ploidy == 2), ploidy * (ploidy - 1))
  expect_covered(allele_counts(table, layout = "dosages"), c(0.1, 0.05, 0.145, inbreeding))
})

test_that("dominant markers estimate the theta of their alleles", {
  withr::local_seed(3)
  frequencies <- nested_frequencies(3000, 10, 0.1)
  for (f in c(0, 0.5, 1)) {
    bands <- draw_binomial(25, 1 - (1 - f) * frequencies^2 - f * frequencies)
    counts <- allele_counts(two_allele_table(bands, 25), ~population, dominant = TRUE)
    expect_equal(estimates_of(counts, inbreeding = f)[[1]], 0.1, tolerance = 0.03)
  }
})

test_that("the intervals have the jackknife's spread, for any number of threads", {
  counts <- allele_counts(hgdp)[, 1:60]
  result <- weir_cockerham(counts, seed = 1, threads = 1)
  expect_identical(weir_cockerham(counts, seed = 1, threads = 2), result)
  left_out <- vapply(1:60, function(locus) estimates_of(counts[, -locus]), numeric(3))
  error <- unname(apply(left_out, 1, sd)) * 59 / sqrt(60)
  expect_equal(result$upper - result$lower, 2 * qt(0.975, 59) * error, tolerance = 0.08)
  expect_identical(ggplot2::layer_data(plot(result), 2)$xmin, result$lower)
  expect_s3_class(summary(result), "data.frame", exact = TRUE)
  expect_snapshot(print(weir_cockerham(counts[, 1:4], replicates = 0), digits = 3))
  expect_refusal(weir_cockerham(gtrunchier, inbreeding = 0.5), "does not apply")
})

test_that("linked loci count together", {
  withr::local_seed(4)
  table <- two_allele_table(draw_binomial(20, nested_frequencies(30, 4, 0.1)), 20)[-1]
  linked <- do.call(rbind, lapply(1:10, function(copy) {
    transform(table, chromosome = locus, position = 1, locus = paste(locus, copy))
  }))
  expected <- as.data.frame(weir_cockerham(table, seed = 1))
  expect_equal(as.data.frame(weir_cockerham(linked, seed = 1)), expected, tolerance = 0.03)
  blocks <- tapply(linked$chromosome, linked$locus, min)
  named <- weir_cockerham(linked[1:4], blocks = blocks, seed = 1)
  expect_equal(as.data.frame(named), expected, tolerance = 0.03)
})

test_that("tetraploids give the estimates of a nested analysis of variance of their gene copies", {
  withr::local_seed(3)
  population <- rep(1:3, c(4, 6, 5))
  dosages <- matrix(sample(0:4, 15 * 6, TRUE, c(3, 1, 1, 1, 3)), 15,
                    dimnames = list(NULL, paste0("L", 1:6)))
  individual <- factor(rep(1:15, each = 4))
  squares <- rowSums(apply(dosages, 2, function(dosage) {
    copies <- +(rep(1:4, 15) <= dosage[individual])
    stats::anova(stats::lm(copies ~ factor(population[individual]) + individual))[["Mean Sq"]]
  }))
  size <- 4 * (15 - sum(c(4, 6, 5)^2) / 15) / 2
  parts <- c(-diff(squares) / c(size, 4), squares[3])
  expected <- c(parts[1] / sum(parts), parts[2] / sum(parts[2:3]))

  counts <- allele_counts(data.frame(pop = population, ploidy = 4, dosages))
  expect_equal(weir_cockerham(counts, seed = 1)$estimate[2:3], expected)
  expect_equal(test_differentiation(counts, permutations = 9, seed = 1)$phi, expected[1])
  expect_equal(fit_fst(counts, seed = 1)$moments$estimate[2:3], expected)
})

test_that("inbred or wholly heterozygous polyploids of one population have an F_ST near zero", {
  withr::local_seed(4)
  ploidy <- sample(c(2, 4, 6), 24, TRUE)
  shares <- matrix(stats::runif(2 * 800), 2)
  panels <- list(
    inbred = apply(shares, 2, function(share) ploidy * stats::rbinom(24, 1, share[1])),
    `two genomes` = apply(shares, 2, function(share) {
      stats::rbinom(24, ploidy / 2, share[1]) + stats::rbinom(24, ploidy / 2, share[2])
    })
  )
  for (dosages in panels) {
    colnames(dosages) <- paste0("L", 1:800)
    counts <- allele_counts(data.frame(pop = rep(1:4, 6), ploidy, dosages))
    expect_lt(abs(weir_cockerham(counts, seed = 1)$estimate[1]), 0.01)
  }
})
