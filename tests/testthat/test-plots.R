# A plot must draw its result's own numbers.

layer_of <- function(plot, geom) {
  drawn <- vapply(plot$layers, function(layer) inherits(layer$geom, geom), NA)
  ggplot2::layer_data(plot, which(drawn)[1])
}

test_that("plots of intervals draw each estimate's limits", {
  results <- example_results()
  fit <- results$fstbayes_fst
  ranking <- results$strata_comparison
  cases <- list(
    list(plot(fit, "interval", prob = 0.8), "GeomPointrange", confint(fit, 1:4, 0.8)),
    list(plot(results$weir_cockerham), "GeomLinerange", confint(results$weir_cockerham)),
    list(plot(results$population_fst), "GeomLinerange", confint(results$population_fst)),
    list(plot(ranking), "GeomPointrange", ranking$elpd_diff + outer(ranking$se_diff, c(-2, 2)))
  )
  for (case in cases) {
    drawn <- layer_of(case[[1]], case[[2]])
    expect_setequal(paste(drawn$xmin, drawn$xmax), paste(case[[3]][, 1], case[[3]][, 2]))
  }
})

test_that("a density is shaded over its interval, and a trace has every draw", {
  fit <- example_results()$fstbayes_fst
  shaded <- layer_of(plot(fit, variables = "fst"), "GeomArea")
  expect_equal(range(shaded$x), c(confint(fit, "fst")), tolerance = 0.02)
  expect_setequal(layer_of(plot(fit, "trace", "gst"), "GeomLine")$y, fit$draws[, , "gst"])
})

test_that("the predictive check marks what was observed, among all the replicates", {
  check <- example_results()$fst_check
  shown <- check$observed[!is.na(check$observed)]
  expect_equal(layer_of(plot(check), "GeomVline")$xintercept, shown)
  expect_equal(sum(layer_of(plot(check), "GeomBar")$count), 20 * length(shown))
})

test_that("a heat map's cell has the value of the pair on its axes", {
  pairs <- example_results()$pairwise_fst
  cells <- layer_of(plot(pairs), "GeomText")
  axis <- ggplot2::get_guide_data(plot(pairs), "x")
  name_at <- function(places) axis$.label[match(abs(places), axis$.value)]
  expect_gte(nrow(cells), nrow(pairs))
  expect_equal(as.numeric(gsub("[^-0-9.]", "", cells$label)),
               round(as.matrix(pairs)[cbind(name_at(cells$x), name_at(cells$y))], 3))
})
