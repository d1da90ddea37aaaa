max_distance_populations <- 1000

#' Isolation by distance
#'
#' Rousset's regression of \eqn{F_{ST} / (1 - F_{ST})}{F_ST / (1 - F_ST)} for pairs of populations
#' on their distance in a linear habitat, or on its logarithm in an area.
#'
#' At equilibrium the slope is \eqn{1 / (4 D \sigma^2)} in one dimension and
#' \eqn{1 / (4 \pi D \sigma^2)} in two, where \eqn{D} is the density of diploids and \eqn{\sigma^2}
#' the mean squared distance between parent and offspring along an axis. In two dimensions its
#' inverse is Wright's neighbourhood size. The relation holds for distances above \eqn{\sigma} that
#' are small beside the habitat.
#'
#' \eqn{F_{ST}}{F_ST} is Hudson's, as in [pairwise_fst()], and negative estimates are kept. The
#' interval allows both for the choice of loci, from their independent blocks, and for the
#' populations' scatter about the line, from a jackknife that leaves out each in turn. The test is
#' Mantel's, for a slope above 0: it assigns the populations to the places at random. Distinct
#' regions also give a slope, so look at the plot, and at the barriers of [fit_migration()].
#'
#' @param x An [allele_counts()] object, or anything that it takes, with 4 to 1,000 populations.
#' @param coordinates As in [fit_migration()]; longitudes and latitudes give great circles in
#'   kilometres. Or the distances themselves, such as those along a river, as a `dist` or a
#'   symmetric matrix named by population.
#' @param dimensions 2 for an area, or 1 for a habitat such as a coast or a river. In two
#'   dimensions, pairs at the same place have no logarithm and are left out.
#' @param strata A formula of the levels. The pairs are of the units of the innermost.
#' @param permutations The number of random assignments for the test.
#' @inheritParams fit_migration
#' @return A list of class `isolation_by_distance`, with the `slope`, its `lower` and `upper` limits
#'   and the `p_value`. `summary()` has a row for the slope and one for the intercept, with
#'   `estimate`, `sd`, `lower`, `upper` and `p_value`. `as.data.frame()` has a row for each pair,
#'   with its `distance`, `fst` and `ratio`, and `plot()` draws them with the line.
#' @examples
#' coast <- migration_model(stepping_stone(8, m = 0.1), 100, stepwise_mutation(30, 5e-4))
#' study <- simulate(coast, nsim = 30, seed = 1)
#' places <- data.frame(population = paste0("P", 1:8), longitude = 0, latitude = 50 + 1:8 / 10)
#' line <- isolation_by_distance(study, places, dimensions = 1, seed = 1)
#' line
#' plot(line)
#' @export
isolation_by_distance <- function(x, coordinates = NULL, dimensions = 2, strata = NULL,
                                  permutations = 9999, inbreeding = NULL, blocks = NULL,
                                  prob = 0.95, seed = NULL, threads = NULL) {
  call <- environment()
  check_number(dimensions, 1, 2, whole = TRUE)
  check_number(permutations, 1, 1e7, whole = TRUE)
  check_prob(prob)
  data <- counts_for_moments(x, strata, inbreeding, blocks, call)
  counts <- data$counts
  populations <- population_names(counts)
  if (!length(populations) %in% 4:max_distance_populations) {
    abort_fstbayes(c(
      "A slope on distance needs 4 to {format_count(max_distance_populations)} populations.",
      x = "The data have {format_count(length(populations))}."
    ), if (length(populations) < 4) "input" else "limit")
  }
  distances <- pair_distances(counts, coordinates, call)
  settings <- list(
    distances = if (dimensions == 2) log(distances$values) else distances$values,
    linkage = data$linkage, permutations = permutations, prob = prob,
    seed = resolve_seed(seed), threads = resolve_threads(threads)
  )
  line <- await_survey(rs_regress_on_distance, counts, settings, "Regressing on distance", call,
                       inbreeding = data$inbreeding)

  estimates <- data.frame(
    variable = c("intercept", "slope"), estimate = line$estimate, sd = line$sd,
    lower = line$lower, upper = line$upper, p_value = c(NA, line$p_value)
  )
  cells <- which(lower.tri(diag(length(populations))), arr.ind = TRUE)
  pairs <- data.frame(
    first = populations[cells[, 2]], second = populations[cells[, 1]], distance = distances$values,
    fst = line$ratios / (1 + line$ratios), ratio = line$ratios
  )
  structure(class = "isolation_by_distance", list(
    format = 1L, slope = estimates$estimate[2], lower = estimates$lower[2],
    upper = estimates$upper[2], p_value = line$p_value, estimates = take_rows(estimates, 2:1),
    pairs = pairs, populations = populations, dimensions = dimensions, unit = distances$unit,
    permutations = permutations, prob = prob, seed = settings$seed
  ))
}

# The `values` in the order of a `dist`, and their `unit` if it is known.
pair_distances <- function(counts, coordinates, call) {
  square <- is.matrix(coordinates) && nrow(coordinates) == ncol(coordinates)
  if (square || inherits(coordinates, "dist")) {
    return(list(values = stated_distances(coordinates, population_names(counts), call)))
  }
  places <- population_places(counts, coordinates, TRUE, call)
  if (is.null(places)) {
    abort_fstbayes(c(
      "{.arg coordinates} is needed, since the data have no places.",
      i = "Give a data frame of {.field population}, {.field longitude} and {.field latitude}, or
           put those columns in the population map."
    ), call = call)
  }
  list(values = c(place_distances(places)), unit = if (attr(places, "globe")) "km")
}

stated_distances <- function(distances, populations, call) {
  distances <- as_numeric_matrix(distances, "coordinates", call)
  labels <- as_labels(rownames(distances) %||% colnames(distances) %||% character())
  rows <- match(seq_along(populations), placed_populations(labels, populations, call))
  distances <- distances[rows, rows]
  valid <- is.finite(distances) & distances >= 0 & abs(distances - t(distances)) <= 1e-8 * distances
  wrong <- which(!valid %in% TRUE & row(distances) != col(distances))[1]
  if (!is.na(wrong)) {
    abort_fstbayes(c(
      "Distances must be the same both ways, and neither negative nor missing.",
      x = "{.val {populations[arrayInd(wrong, dim(distances))]}} have
           {unique(c(distances[wrong], t(distances)[wrong]))}."
    ), call = call)
  }
  distances[lower.tri(distances)]
}

# The pairs that the line was fitted to.
regressed_pairs <- function(line) {
  line$pairs[is.finite(line$pairs$ratio) & (line$dimensions == 1 | line$pairs$distance > 0), ]
}

#' @export
print.isolation_by_distance <- function(x, ..., digits = 3) {
  start_print(..., digits = digits)
  with_interval <- function(values) {
    format_estimates(list(mean = values[1], lower = values[2], upper = values[3]), digits)
  }
  slope <- c(x$slope, x$lower, x$upper)
  axis <- c(paste(c("distance", x$unit), collapse = " in "), "log distance")[x$dimensions]
  inverse <- c("4 D sigma^2", "Neighbourhood size, 4 pi D sigma^2")[x$dimensions]
  left_out <- nrow(x$pairs) - nrow(regressed_pairs(x))
  writeLines(c(
    paste("Isolation by distance among", with_noun(length(x$populations), "population"), "in",
          with_noun(x$dimensions, "dimension")),
    "",
    paste0("Slope of F_ST / (1 - F_ST) on ", axis, ": ", with_interval(slope), ", ", 100 * x$prob,
           "% interval"),
    if (x$slope > 0) paste0(inverse, ": ", with_interval(1 / pmax(slope[c(1, 3, 2)], 0))),
    paste0("Mantel test of a rise with distance: ", format_p_value(x$p_value), ", from ",
           with_noun(x$permutations, "permutation")),
    if (left_out) {
      paste0("Left out: ", with_noun(left_out, "pair"), " at one place or without variation.")
    }
  ))
  invisible(x)
}

#' @export
summary.isolation_by_distance <- function(object, ...) {
  check_no_dots(...)
  object$estimates
}

#' @export
as.data.frame.isolation_by_distance <- function(x, row.names = NULL, # nolint
                                                optional = FALSE, ...) {
  check_table_dots(...)
  x$pairs
}

#' @export
plot.isolation_by_distance <- function(x, ...) {
  check_no_dots(...)
  pairs <- regressed_pairs(x)
  ends <- range(pairs$distance)
  along <- if (x$dimensions == 2) log(ends) else ends
  line <- data.frame(distance = ends, ratio = x$estimates$estimate[2] + x$slope * along)
  slope <- format_estimates(list(mean = x$slope, lower = x$lower, upper = x$upper))
  ggplot2::ggplot(pairs, ggplot2::aes(.data$distance, .data$ratio)) +
    ggplot2::geom_point(colour = plot_colours[["blue"]], alpha = 0.6) +
    ggplot2::geom_line(data = line, colour = plot_colours[["vermilion"]]) +
    list(if (x$dimensions == 2) ggplot2::scale_x_log10(labels = format_figure)) +
    ggplot2::labs(
      x = paste0("Distance", sprintf(" (%s)", x$unit)), y = quote(F[ST] / (1 - F[ST])),
      caption = paste0("Slope ", slope, "; Mantel test, ", format_p_value(x$p_value))
    ) +
    theme_fstbayes()
}
