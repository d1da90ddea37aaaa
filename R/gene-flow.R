#' Gene flow implied by a fit of F-statistics
#'
#' The number of migrants that each population would have to receive in a generation, \eqn{Nm}, to
#' give the fitted differentiation in an island model at equilibrium. Real populations seldom are
#' equal islands, so read it as a rescaling of \eqn{F_{ST}}{F_ST}. [fit_migration()] estimates
#' \eqn{Nm} between neighbours, and checks its model against the data.
#'
#' For \eqn{P} populations and a ploidy \eqn{k}, an overall \eqn{F} gives
#' \deqn{Nm = \frac{1/F - 1}{2k} \cdot \frac{P - 1}{P},}{Nm = (1 / F - 1) / (2 k) * (P - 1) / P,}
#' which takes no account of regions. The statistics of the levels give the rates of the
#' hierarchical [island_model()]: what *one population* receives from other regions, and from the
#' rest of its own. Where regions differ in size, their mean size is used. The sampled populations
#' are taken to be all that there are. An \eqn{F} of 0 or less gives an infinite \eqn{Nm}.
#'
#' @param fit A result of [fit_fst()].
#' @param from The variable or variables to convert: `"fst"`, a level's `"fst[<level>]"`, the
#'   model's `"theta_II_star"` or `"theta[<level>]"`, or `"theta_I"`. The default is `"fst"`, or
#'   `"theta_II_star"` for the `"beta"` and `"reduced"` models and for a fit without `fst`. Song et
#'   al. (2006) prefer `"theta_I"`, which compares each population with an endless pool and so has
#'   no factor for \eqn{P}. It includes `theta_v`, so it implies restricted gene flow even where
#'   there is no structure.
#' @param ploidy The default is that of the data.
#' @inheritParams shared_arguments
#' @return A data frame with the columns `variable` (`"Nm"`), `from`, the `recipient` and the
#'   `source` of the migrants, `median`, `lower` and `upper`. There is no mean, because it can be
#'   infinite.
#' @inherit fit_fst references
#' @examples
#' fit <- fit_fst(gtrunchier, ~ locality / patch, seed = 1)
#' gene_flow(fit)
#' gene_flow(fit, c("theta[locality]", "theta[patch]"))
#' @export
gene_flow <- function(fit, from = NULL, ploidy = NULL, prob = 0.95) {
  check_class(fit, "fstbayes_fst", "fit_fst")
  check_prob(prob)
  ploidy <- migrant_ploidy(ploidy, fit$ploidy, environment())
  draws <- unclass(posterior::as_draws_matrix(fit))
  units <- apply(fit$design$hierarchy, 2, max)
  by_level <- lapply(c("fst", "theta"), function(family) sprintf("%s[%s]", family, names(units)))
  by_level <- Filter(function(variables) all(variables %in% colnames(draws)), by_level)
  offered <- intersect(c("fst", "theta_II_star", unlist(by_level), "theta_I"), colnames(draws))
  from <- from %||% if (fit$model %in% c("beta", "reduced")) "theta_II_star" else offered[1]
  if (!is.character(from) || !length(from) || !all(from %in% offered)) {
    abort_fstbayes("{.arg from} must be among {.val {offered}}, not {describe_value(from)}.")
  }

  recipient <- rev(names(units))[1]
  convert <- function(variable) {
    family <- Find(function(variables) variable %in% variables, by_level)
    if (length(family)) {
      level <- match(variable, family)
      copies <- island_immigrants(draws[, family, drop = FALSE], units)[, level]
      source <- level_sources(names(units))[level]
    } else if (variable == "theta_I") {
      copies <- (1 / draws[, variable] - 1) / 2
      source <- "an endless pool"
    } else {
      copies <- island_immigrants(draws[, variable, drop = FALSE], max(units))
      source <- paste0(level_sources(recipient), if (length(units) > 1) ", as if ungrouped")
    }
    limits <- interval_of(copies / ploidy, prob)
    data.frame(variable = "Nm", from = variable, recipient = paste("each", recipient), source,
               median = stats::median(copies) / ploidy, lower = limits[1], upper = limits[2])
  }
  new_result(do.call(rbind, lapply(from, convert)), "gene_flow", prob = prob)
}

# The gene copies that a population of the hierarchical island model receives at each level, from
# rows of the levels' F-statistics and the levels' numbers of `units`, outermost first.
#
# Migration evens out the units of a level at the rate of all outer levels plus k / (k - 1) times
# its own, where k units share a parent. With heterozygosity counted as 1 within populations, half
# the inverse of that rate is the sum, over this and the inner levels, of the heterozygosity that a
# level adds times the populations in one of its units.
island_immigrants <- function(statistics, units) {
  rates <- statistics
  heterozygosity <- 1
  memory <- 0
  for (level in rev(seq_along(units))) {
    statistic <- pmin(pmax(statistics[, level], 0), 1 - 1e-12)
    added <- heterozygosity * statistic / (1 - statistic)
    heterozygosity <- heterozygosity + added
    memory <- memory + added * max(units) / units[level]
    rates[, level] <- 1 / (2 * memory)
  }
  siblings <- units / c(1, utils::head(units, -1))
  outer <- 0
  for (level in seq_along(units)) {
    own <- pmax(rates[, level] - outer, 0) * (1 - 1 / siblings[level])
    rates[, level] <- replace(own, is.nan(own), Inf)
    outer <- outer + rates[, level]
  }
  rates
}

#' @export
print.gene_flow <- function(x, ..., digits = 3) {
  start_print(..., digits = digits)
  migrants <- format_estimates(list(mean = x$median, lower = x$lower, upper = x$upper), digits)
  write_wrapped(c(
    paste0("Nm in an island model at equilibrium (medians and ", 100 * details_of(x)$prob,
           "% intervals):"),
    sprintf("By %s, %s receives %s migrants a generation from %s.", x$from, x$recipient, migrants,
            x$source),
    "fit_migration() estimates Nm between neighbours, and checks its model."
  ))
  invisible(x)
}
