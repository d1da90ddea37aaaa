# The oracle is simulate(), whose discrete genealogies share no code with the fit.
barred <- line_model(c(0.01, 0.01, 0.00125, 0.01, 0.01))
barred_study <- snp_study(barred, 4000)
barred_fit <- fit_line(barred_study)

test_that("the rates and the barrier of a line are found", {
  expect_lt(max(abs(migrant_scores(barred_fit, barred))), 3.3)
  expect_lt(max(barred_fit$flows$below), 0.2)
  table <- summary(barred_fit)
  expect_named(table, c("from", "to", "mean", "lower", "upper", "barrier"))
  expect_identical(table$barrier > 0.95, rep(1:5 == 3, each = 2))
  expect_true(barred_fit$converged)
  expect_gt(barred_fit$check$p_value, 0.01)
})

test_that("the larger neighbour receives more, and direction is not invented", {
  model <- line_model(rep(0.01, 4), size = c(200, 400, 80, 200, 400))
  study <- snp_study(model, 4000)
  fits <- lapply(c("stepping_stone", "links", "directional"), function(model) {
    suppressWarnings(fit_line(study, model = model), classes = "fstbayes_warning_misfit")
  })
  expect_lt(max(abs(migrant_scores(fits[[2]], model))), 3.3)
  sizes <- summary(fits[[2]], "population", prob = 0.999)
  relative <- model$size / exp(mean(log(model$size)))
  expect_true(all(sizes$lower < relative & relative < sizes$upper))
  expect_lt(max(fits[[2]]$barriers), 0.5)
  comparison <- do.call(compare_migration, fits)
  expect_identical(comparison$model[comparison$preferred], "links")
  expect_identical(comparison$model[3], "stepping_stone")
  expect_identical(sort(comparison$parameters), c(1, 8, 12))
  expect_output(print(fits[[3]]), "On 4 of 4 links direction cannot be told from size")
  expect_refusal(compare_migration(fits[[1]], barred_fit), "same populations")
  expect_refusal(compare_migration(fits[[1]]), "At least two")
})

test_that("a one-way flow is covered", {
  model <- line_model(rep(0.015, 4), rep(0.00375, 4))
  fit <- fit_line(snp_study(model, 4000), model = "directional")
  expect_lt(mean(migrant_scores(fit, model)^2), 2)
  expect_gt(mean(fit$directions$centre), 0.5)
})

test_that("a filter on minor allele frequency does not lower Nm", {
  skip_on_cran()
  model <- line_model(rep(0.005, 3))
  study <- snp_study(model, 20000, sample_size = 5)
  minor <- abs(colSums(study$counts)[c(TRUE, FALSE)] / 40 - 0.5) < 0.39
  fit <- fit_line(subset(study, loci = study$loci$locus[minor]), model = "stepping_stone")
  expect_lt(abs(migrant_scores(fit, model)[1]), 3.3)
  # The filter raised F_ST by several standard errors.
  exact <- as.data.frame(stationary_moments(model), by = "pair")$theta_II_star
  expect_gt(log(mean(summary(fit, "pair")$observed / exact)), 4 * fit$flows$below[1])
})

test_that("islands in unequal regions are fitted from microsatellites, and become a model", {
  model <- island_model(3, 2:4, 200, m_within = 0.02, m_among = 0.004, stepwise_mutation(60, 2e-3))
  fit <- fit_migration(simulate(model, 80, seed = 1), ~ region / population, threads = 2)
  table <- summary(fit, "model", prob = 0.999)
  expect_identical(table$variable, c("Nm[region]", "Nm[population]", "theta"))
  expect_true(all(table$lower < c(0.8, 4, 1.6) & c(0.8, 4, 1.6) < table$upper))
  expect_lt(max(table$upper / table$lower), 2)
  expect_identical(nrow(summary(fit)), 72L)

  moments <- stationary_moments(as_process_model(fit, size = 1e5))
  expect_equal(as.data.frame(moments, by = "pair")$theta_II_star, summary(fit, "pair")$expected,
               tolerance = 0.01)
  expect_equal(moments$fst_region, stationary_moments(model)$fst_region, tolerance = 0.15)
  expect_refusal(as_process_model(fit, size = 3), "too small")
})

test_that("haploid migrants carry one gene copy", {
  model <- line_model(rep(0.01, 2), mutation = k_allele_mutation(40, 5e-4), ploidy = 1)
  fit <- fit_line(simulate(model, 200, seed = 1), mutation = "infinite_alleles",
                  model = "stepping_stone")
  expect_lt(abs(migrant_scores(fit, model)[1]), 3.3)
  expect_lt(fit$flows$below[1], 0.1)
})

test_that("populations that split without migration are flagged", {
  withr::local_seed(1)
  frequencies <- nested_frequencies(2000, c(2, 3), c(0.05, 0.05))
  table <- data.frame(population = paste0("P", 1:6), locus = rep(1:2000, each = 6),
                      count = stats::rbinom(12000, 20, frequencies), total = 20)
  expect_warning(fit <- fit_line(allele_counts(table, ~population)),
                 class = "fstbayes_warning_misfit")
  expect_output(print(fit), "No\\s+equilibrium")
})

test_that("linked loci and missing data are allowed for", {
  table <- as.data.frame(subset(barred_study, loci = paste0("L", 1:150)))
  single <- fit_line(allele_counts(table, ~population), model = "links")
  copies <- do.call(rbind, lapply(1:9, function(copy) transform(table, locus = paste(locus, copy))))
  blocks <- rlang::set_names(sub(" .*", "", unique(copies$locus)), unique(copies$locus))
  repeated <- fit_line(allele_counts(copies, ~population), blocks = blocks)
  expect_equal(repeated$flows$below, single$flows$below, tolerance = 0.1)

  withr::local_seed(1)
  table <- as.data.frame(barred_study)
  cell <- interaction(table$population, table$locus)
  gappy <- fit_line(allele_counts(table[stats::runif(nlevels(cell))[cell] > 0.2, ], ~population))
  expect_lt(max(abs(migrant_scores(gappy, barred))), 3.3)
  expect_lt(max(gappy$flows$below / barred_fit$flows$below), 1.6)
})

test_that("one seed gives one fit, whatever the threads and the order of the links", {
  links <- rlang::set_names(line_links(6)[5:1, 2:1], c("From", "To"))
  expect_identical(fit_migration(barred_study, links = links, seed = 1, threads = 1), barred_fit)
  other <- fit_line(barred_study, seed = 2)
  expect_lt(max(abs(other$flows$centre - barred_fit$flows$centre) / other$flows$below), 0.5)
})

test_that("extreme data give bounds and no failure", {
  mixed <- snp_study(island_model(1, 4, 100, m_within = 0.75, mutation = 1e-4), 300)
  expect_gt(min(summary(fit_line(mixed))$lower), 2)
  # The lower limit is the Nm whose F_ST, 1 / (1 + 16 Nm / 3), is about two errors above the data's.
  fst <- summary(weir_cockerham(mixed, seed = 1))[1, ]
  bound <- 1 / (1 + 16 / 3 * summary(fit_migration(mixed, seed = 1, threads = 2), "model")$lower)
  expect_equal(bound / fst$upper, 1, tolerance = 0.5)
  pair <- fit_line(subset(barred_study, populations = c("P1", "P2")))
  expect_true(is.na(pair$check$p_value) && anyNA(summary(pair)$barrier))
  expect_output(print(pair), "none is possible")
  few <- summary(fit_line(subset(barred_study, loci = paste0("L", 1:3))))
  expect_true(all(few$lower < 0.25 & few$upper > 2))
  lines <- data.frame(population = paste0("P", 1:3), locus = rep(1:30, each = 3), total = 20,
                      count = 20 * c(diag(3)))
  expect_lt(summary(fit_migration(allele_counts(lines, ~population)), "model")$mean, 0.1)
})

test_that("a model that the data cannot bear is refused", {
  three <- subset(barred_study, populations = paste0("P", 1:3))
  expect_refusal(fit_line(three, model = "directional"), "more parameters.*6.*5 independent")
  expect_refusal(fit_line(three, model = "islands"), "takes no `links`")
  expect_refusal(fit_migration(three, model = "links"), "needs `links` or `coordinates`")
  expect_refusal(fit_line(three, model = "river"), "model")
  expect_refusal(fit_line(three, mutation = 1e-4), "stepwise")
  expect_refusal(fit_line(subset(barred_study, loci = "L1")), "two independent")
  table <- as.data.frame(subset(three, loci = paste0("L", 1:100)))
  odd <- as.integer(sub("L", "", table$locus)) %% 2 == 1
  apart <- table[table$population != ifelse(odd, "P1", "P3"), ]
  expect_refusal(fit_line(allele_counts(apart, ~population)), "P1.*P3.*have none")
})

test_that("the map and the check show the fit", {
  map <- ggplot2::ggplot_build(plot(barred_fit))$data
  expect_identical(which.min(map[[1]]$linewidth), 3L)
  expect_equal(map[[4]]$x, mean(map[[3]]$x[3:4]))
  check <- plot(barred_fit, "check")$data
  expect_equal(check$observed, pairwise_fst(barred_study)$estimate, tolerance = 1e-6)
  expect_lt(max(abs(check$observed - check$expected)), 0.01)
})

test_that("fits print", {
  # The last digits depend on the processor, so the figures are rounded to the first.
  first_digits <- function(lines) {
    places <- gregexpr("(?<!probability |< )\\b[0-9]+[.][0-9]+", lines, perl = TRUE)
    figures <- lapply(regmatches(lines, places), as.double)
    regmatches(lines, places) <- lapply(figures, signif, 1)
    gsub(" +", " ", lines)
  }
  study <- simulate(line_model(c(0.01, 0.001, 0.01), mutation = stepwise_mutation(40, 1e-3)), 60, 1)
  expect_snapshot(fit_line(study), transform = first_digits)
  expect_snapshot(suppressWarnings(fit_migration(study, threads = 2)), transform = first_digits)
})
