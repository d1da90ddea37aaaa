weak_groups <- function(membership = c(1, 1, 2, 2, 3), loci = 2) {
  withr::with_seed(4, simulate_groups(membership, 0.1, loci, 4, individuals = 8))
}

# The log of equation A1 for one group, with a weight for each allele.
group_evidence <- function(counts, members, weights) {
  pooled <- colSums(counts$counts[members, , drop = FALSE])
  by_locus <- function(values) rowsum(values, locus_of_alleles(counts))
  sum(lgamma(weights + pooled) - lgamma(weights)) -
    sum(lgamma(by_locus(weights + pooled)) - lgamma(by_locus(weights)))
}

expect_two_sample_posterior <- function(fit, counts, weights = 1 / counts$loci$alleles[locus]) {
  locus <- locus_of_alleles(counts)
  one <- group_evidence(counts, 1:2, weights)
  two <- group_evidence(counts, 1, weights) + group_evidence(counts, 2, weights)
  testthat::expect_equal(stats::qlogis(coassignment(fit)[1, 2]), one - two, tolerance = 1e-7)
  testthat::expect_equal(fit$log_marginal_likelihood, one + log((1 + exp(two - one)) / 2))
}

test_that("the cat colonies have the posterior that a listing of all partitions gave", {
  cats <- utils::read.csv(shared_file("data", "nancycats.csv"))
  cats <- cats[cats$colony <= "P12" & cats$locus %in% c("fca23", "fca37", "fca43"), ]
  reference <- utils::read.csv(shared_file("reference", "nancycats_partition.csv"))
  reference <- split(reference, ~ quantity)
  pairs <- as.matrix(reference$coassignment[c("first", "second")])
  for (method in c("exact", "mcmc")) {
    fit <- fit_partition(cats, ~ colony, model = "baps", method = method, seed = 1)
    limit <- c(exact = 1e-8, mcmc = 0.02)[[method]]
    expect_identical(fit$method, method)
    expect_lt(max(abs(coassignment(fit)[pairs] - reference$coassignment$value)), limit)
    expect_lt(max(abs(group_counts(fit)$probability - reference$groups$value)), limit)
    # Four standard errors of a mean, and of a 2.5% quantile, of 4,000 draws with SD 0.0075.
    errors <- unlist(summary(fit)[2, c("mean", "lower", "upper")]) - reference$gst$value
    expect_true(all(abs(errors) < c(0.0006, 0.0017, 0.0017)))
  }
})

test_that("two populations get the closed form, under any Dirichlet prior or focal allele", {
  counts <- weak_groups(1:2, 3)
  expect_two_sample_posterior(fit_partition(counts, model = "baps"), counts)
  alleles <- length(counts$alleles)
  fit <- fit_partition(counts, model = "baps", prior = 2)
  expect_two_sample_posterior(fit, counts, rep(2, alleles))
  prior <- data.frame(locus = counts$loci$locus[locus_of_alleles(counts)], allele = counts$alleles,
                      weight = seq_len(alleles) / 3)
  fit <- fit_partition(counts, model = "baps", prior = prior[alleles:1, ])
  expect_two_sample_posterior(fit, counts, prior$weight)
  expect_two_sample_posterior(fit_partition(counts, model = "baps", focal = "second"),
                              focal_counts(counts, "second"))
})

test_that("the genotype model is the published one on genotypes, and on phenotypes", {
  snails <- gtrunchier[gtrunchier$patch %in% unique(gtrunchier$patch)[1:2], 2:4]
  classes <- do.call(rbind, lapply(names(snails)[2:3], function(locus) {
    pairs <- strsplit(snails[[locus]], "/")
    genotype <- vapply(pairs, function(pair) paste(sort(pair), collapse = "-"), "")
    tally <- table(patch = snails$patch, allele = replace(genotype, !nzchar(genotype), NA))
    data.frame(locus, as.data.frame(tally, responseName = "count"))
  }))
  expect_two_sample_posterior(fit_partition(snails, ~ patch, model = "genotype"),
                              allele_counts(classes, ~ patch))

  bands <- counts_of_tables(list(cbind(c(3, 9), c(7, 1)), cbind(c(6, 8), c(4, 2))))
  bands$loci$dominant <- c(TRUE, TRUE)
  fit <- fit_partition(bands, model = "genotype")
  expect_two_sample_posterior(fit, bands)
  expect_output(print(fit), "of the phenotypes")
})

test_that("the sampler matches the exact method under every model and prior", {
  counts <- weak_groups(c(1, 1, 2, 2, 3, 3, 4))
  priors <- c("flat", "uniform_k", "ewens", "decreasing_k")
  for (model in c("baps", "drift")) for (prior in priors) {
    fit <- function(...) {
      fit_partition(counts, model = model, partition_prior = prior, seed = 1, ...)
    }
    exact <- fit(method = "exact")
    sampled <- fit(method = "mcmc")
    expect_true(sampled$converged)
    expect_lt(max(abs(coassignment(sampled) - coassignment(exact))), 4 * 0.005)
    expect_lt(abs(sampled$log_marginal_likelihood - exact$log_marginal_likelihood), 0.05)
    expect_identical(best_partition(sampled), best_partition(exact))
    expect_identical(best_partition(fit(method = "anneal")), best_partition(exact))
  }
})

test_that("inbreeding, pooling and linkage do not split one population", {
  withr::local_seed(1)
  one <- rep(list(ancestral_frequencies(2000, 2, 0.3)), 6)
  groups <- function(counts, ...) max(best_partition(fit_partition(counts, ...)))
  without <- function(counts, field) replace(counts, field, list(NULL))

  selfing <- sample_genotypes(one, 10, 0.8)
  expect_equal(groups(selfing), 1)
  expect_equal(fit_partition(selfing)$inbreeding, 0.8, tolerance = 0.02)
  expect_equal(groups(without(selfing, "genotypes"), inbreeding = 0.8), 1)
  expect_equal(groups(without(selfing, "genotypes")), 6)

  pools <- sample_pools(one, 40, 200)
  for (model in c("drift", "baps")) expect_equal(groups(pools, model = model), 1)
  expect_equal(groups(without(pools, "pool_size")), 6)

  # Ten copies of each locus hold the evidence of one.
  original <- rep(1:200, each = 10)
  tables <- lapply(one, function(own) draw_multinomial(40, own)[original, ])
  mapped <- counts_of_tables(tables, loci = list(chromosome = original, position = 1:2000))
  expect_equal(fit_partition(mapped)$linkage, 10, tolerance = 0.2)
  expect_equal(groups(mapped), 1)
  blocks <- rlang::set_names(original, mapped$loci$locus)
  named <- fit_partition(counts_of_tables(tables), blocks = blocks)
  expect_equal(named$linkage, 10, tolerance = 0.2)
})

test_that("half-calls and single individuals are used", {
  withr::local_seed(1)
  frequencies <- drifted_frequencies(ancestral_frequencies(1000), 0.3, 2)
  lone <- sample_genotypes(frequencies[c(1, 1, 2, 2)], 1, 0)
  expect_true(is_partition(fit_partition(lone), c(1, 1, 2, 2)))

  homozygote <- function(own) rep(1L + (stats::runif(1000) > own[, 1]), each = 2)
  calls <- t(vapply(frequencies[rep(c(1, 1, 2), each = 10)], homozygote, integer(2000)))
  calls[stats::runif(length(calls)) < 0.1] <- NA
  halves <- counts_of_calls(calls, rep(1:3, each = 10), 2)
  for (model in c("drift", "genotype")) {
    expect_true(is_partition(fit_partition(halves, model = model), c(1, 1, 2)))
  }
})

test_that("one seed gives one result for any threads and row order, and survives saving", {
  rows <- as.data.frame(weak_groups(rep(1:3, 3)))
  for (method in c("exact", "mcmc", "anneal")) {
    fit <- fit_partition(rows, ~ population, method = method, seed = 3, threads = 1)
    other <- fit_partition(rows[rev(seq_len(nrow(rows))), ], ~ population, method = method,
                           seed = 3, threads = 2)
    expect_identical(other, fit)
  }
  restored <- unserialize(serialize(fit, NULL))
  expect_identical(summary(restored, threads = 2), summary(fit, threads = 1))
  expect_identical(divergence(restored, threads = 2), divergence(fit, threads = 1))
})

test_that("odd but ordinary data work under every model and method", {
  table <- function(population, locus, count) {
    data.frame(population, locus, allele = rep_len(c("a", "b"), length(count)), count)
  }
  cases <- list(
    one_locus = table(rep(c("%s", "{x}"), each = 2), "l", c(3, 4, 5, 1)),
    fixed = table(rep(1:2, each = 2), "l", c(30, 0, 0, 30)),
    millions = table(rep(1:3, each = 2), "l", c(5e6, 5e6, 5001e3, 4999e3, 1e6, 9e6)),
    disjoint = table(rep(1:3, each = 2), rep(c("l", "l", "m"), each = 2), c(3, 4, 5, 1, 2, 2)),
    one_copy = table(rep(1:2, each = 2), "l", c(1, 0, 0, 1))
  )
  for (case in cases) for (model in c("baps", "drift")) for (method in c("exact", "mcmc")) {
    fit <- suppressWarnings(classes = "fstbayes_warning_unshared",
                            fit_partition(case, ~ population, model, method = method, seed = 1))
    expect_equal(sum(group_counts(fit)$probability), 1)
    expect_true(all(is.finite(c(coassignment(fit), divergence(fit), partition_variables(fit)))))
  }
  expect_warning(fit_partition(cases$disjoint, ~ population), '"1" and "3"',
                 class = "fstbayes_warning_unshared")
  expect_true(is_partition(fit_partition(cases$fixed, ~ population), 1:2))
  expect_true(is_partition(fit_partition(cases$millions, ~ population), c(1, 1, 2)))
  expect_output(print(fit_partition(cases$one_locus, ~ population)), "%s, {x}", fixed = TRUE)
})

test_that("chains that stop early say so", {
  expect_warning(
    fit <- fit_partition(weak_groups(), method = "mcmc", ess = 1e5, max_draws = 1, seed = 1),
    class = "fstbayes_warning_convergence"
  )
  expect_false(fit$converged)
  expect_output(print(fit), "NOT CONVERGED")
  expect_match(fit$shortfall, "effective sample size of the log weight", all = FALSE)
})

test_that("bad input is refused with its cause", {
  counts <- weak_groups()
  refuses <- function(pattern, ...) {
    expect_error(fit_partition(counts, ...), pattern, class = "fstbayes_error_input")
  }
  refuses("model", model = "structure")
  refuses("does not apply", model = "baps", inbreeding = 0.5)
  refuses("does not apply", prior = 1)
  refuses("does not apply", method = "exact", chains = 2)
  refuses("needs diploid genotypes", model = "genotype")
  refuses("from 0 to 1", inbreeding = 2)
  refuses("prior", model = "baps", prior = 0)
  refuses("partition_prior", model = "baps", prior = "uniform")
  refuses("lacks", model = "baps", prior = data.frame(locus = "L1", allele = 1, weight = 1))
  refuses("no block for", blocks = c(L1 = 1))
  refuses("drift", model = "pairwise")
  expect_error(fit_partition(hgdp, ~ population, method = "exact"), "at most 20",
               class = "fstbayes_error_limit")
  expect_error(fit_partition(hgdp[hgdp$population == "San", ], ~ population), "two populations",
               class = "fstbayes_error_input")
})
