refugia <- withr::with_seed(1, landscape("refugia", 1500, 40))
refugia_fit <- fit_fst(landscape_counts(refugia), ess = 30, seed = 1, threads = 2)
sites <- landscape_sites(depth = 50 + 10 * refugia$environment, other = sin(1:16))

test_that("the selecting covariate finds the loci, with their effects, and another finds none", {
  found <- locus_association(refugia_fit, sites, threads = 1)
  expect_identical(found$locus, rep(refugia_fit$counts$loci$locus, 2))
  depth <- found[found$covariate == "depth", ]
  called <- depth$q_value < 0.1
  expect_gt(sum(called & refugia$selected), 30)
  expect_lt(mean(!refugia$selected[called]), 0.25)
  expect_gt(min(found$q_value[found$covariate == "other"]), 0.1)
  truth <- 0.6 * stats::sd(refugia$environment) * refugia$selected
  expect_equal(mean(depth$estimate[refugia$selected]), max(truth), tolerance = 0.15)
  expect_gt(mean(depth$lower < truth & truth < depth$upper), 0.93)
  expect_gt(min(depth$log10_bayes_factor[depth$probability > 0.9]), 2)

  # Neither the order of the rows, nor the units, nor the threads matter.
  again <- transform(sites, depth = 7 - depth / 1000)[16:1, ]
  again <- locus_association(refugia_fit, again, threads = 2)
  expect_equal(again$q_value, found$q_value, tolerance = 1e-5)
  expect_equal(again$estimate[seq_along(called)], -depth$estimate, tolerance = 1e-5)
})

test_that("a response that gene flow has smoothed is found", {
  data <- withr::with_seed(2, landscape("coast_patchy", 600, 15))
  found <- locus_association(landscape_counts(data), landscape_sites(habitat = data$environment),
                             ess = 30, seed = 1, threads = 2)
  expect_true(all(found$q_value[data$selected] < 0.1))
  expect_lt(sum(found$q_value[!data$selected] < 0.1), 5)
})

test_that("a covariate that follows the structure is named and calls nothing", {
  expect_warning(
    found <- locus_association(refugia_fit, landscape_sites(side = 1:16 > 8, other = sin(1:16))),
    "side.*cannot be told from the neutral structure", class = "fstbayes_warning_confounded"
  )
  expect_identical(found$confounded, found$covariate == "side")
  expect_gt(min(found$q_value), 0.1)
  expect_output(print(found), "side cannot be told")
})

test_that("categories are compared with the first, or with the rest", {
  wet <- refugia$environment > 0
  found <- locus_association(refugia_fit, landscape_sites(
    habitat = factor(ifelse(wet, "wet", "dry"), c("wet", "dry")),
    soil = ifelse(wet, "peat", c("sand", "clay"))
  ))
  effects <- tapply(found$estimate[refugia$selected], found$covariate[refugia$selected], mean)
  expect_named(effects, c("habitat", "soil: clay", "soil: peat", "soil: sand"))
  expect_equal(as.vector(effects[c(1, 3)]), c(-1.2, 1.2), tolerance = 0.15)
})

test_that("unusable covariates are refused by name", {
  refused <- function(table, pattern) expect_refusal(locus_association(refugia_fit, table), pattern)
  refused(sites[-1], "population column")
  refused(sites[1], "no column but")
  refused(sites[-3, ], 'none for "p3"')
  refused(sites[c(1:16, 2), ], 'several for "p2"')
  refused(transform(sites, other = 0.3), "other cannot be tested.*same in every")
  refused(transform(sites, other = replace(other, 4, NA)), 'no finite value for "p4"')
  refused(transform(sites, other = c("n/a", 2:16)), 'numbers as text: "n/a"')
  refused(transform(sites, other = letters[1:16]), "category of its own")
  expect_message(locus_association(refugia_fit, rbind(sites, list("far", 1, 1))), '"far"')
})

test_that("it takes three populations, but they may outnumber the loci", {
  withr::local_seed(2)
  associate <- function(populations) {
    samples <- unit_frequencies(4, 3, 0, rep(0.05, populations))
    samples <- lapply(lapply(samples, draw_multinomial, size = 40), rbind, c(40, 0, 0))
    covariates <- landscape_sites(a = stats::rnorm(populations), b = stats::rnorm(populations))
    locus_association(counts_of(samples, 1), covariates, ess = 30, seed = 1)
  }
  expect_refusal(associate(2), "at least 3 populations")
  for (found in lapply(c(3, 30), associate)) {
    expect_identical(which(is.na(found$estimate)), c(5L, 10L))
    expect_gt(min(found$q_value), 0.1)
  }
})

test_that("associations print and plot", {
  found <- locus_association(refugia_fit, sites)
  strongest <- summary(found)[1, ]
  expect_snapshot(print(found[25, ], digits = 1),
                  transform = function(lines) sub(" +[0-9.]+e-[0-9]+$", " tiny", lines))
  plot <- plot(found)
  expect_identical(plot$labels$title, strongest$locus)
  expect_equal(plot$data$y, refugia$counts[match(strongest$locus, found$locus), ] / 40)
  expect_refusal(plot(found, locus = "none"), 'no locus "none"')
  expect_refusal(plot(found, "genome"), "no positions")
  found$position <- seq_along(refugia$selected)
  expect_identical(nrow(ggplot2::ggplot_build(plot(found, "genome"))$layout$layout), 2L)
})
