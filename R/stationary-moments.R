# Beside its documented fields a `stationary_moments` holds `identity`: covariances summed over
# alleles and divided by sum(u (1 - u)), as their mean over all pairs of populations (`common`), 1
# minus that mean (`diversity`) and each pair's `deviation` from it. Ratios of those keep their
# digits when mutation is rare. Its `terms` are the Kronecker factors that vcov() adds up. For an
# island model both have three rows in place of a matrix; see island_pairs().

max_covariance_rows <- 10000
max_stored_correlations <- 1000

#' Exact moments of allele frequencies at stationarity
#'
#' The mean and covariance of allele frequencies once migration, mutation and drift are in balance,
#' and the F-statistics that follow from them. Nothing is simulated, and there is no diffusion
#' approximation.
#'
#' With migration matrix \eqn{M}, mutation matrix \eqn{V} and \eqn{B = M \otimes V'}, every
#' population has the mean \eqn{u} for which \eqn{u'V = u'}, and the covariance solves
#' \deqn{\Sigma_{ij} = (B \Sigma B')_{ij}, \quad i \ne j}
#' \deqn{\Sigma_{ii} = (1 - 1/n_i) (B \Sigma B')_{ii} + (\mathrm{Diag}(u) - uu') / n_i}
#' where population \eqn{i} has \eqn{n_i} gene copies. Island models have closed forms. For other
#' models the time grows with the cube of the number of populations, and one that would need over
#' 4 GB is refused.
#'
#' @section The statistics:
#' With more than two alleles, numerators and denominators are summed over alleles. Populations
#' count equally, whatever their sizes.
#'
#' * `theta_I`: the variance of a population's frequency over time (or over loci), divided by
#'   \eqn{u(1 - u)}. It is near 1 when mutation is rare, however alike the populations are.
#' * `theta_II`: the expected variance among the populations at one time, divided by the expected
#'   \eqn{\bar p (1 - \bar p)}. It is Nei's \eqn{G_{ST}} of all the populations, over many loci.
#' * `theta_II_star`: \eqn{\theta_I (1 - \rho) / (1 - \theta_I \rho)}, where \eqn{\rho} is the
#'   correlation between populations of different regions, or between different populations if
#'   there are not two regions. **This is the \eqn{F_{ST}} that [fit_fst()] and Weir and Cockerham's
#'   method estimate.**
#' * `fst_region`, `fst_population`: that \eqn{F_{ST}} by level, among regions (\eqn{F_{CT}}) and
#'   among the populations of a region (\eqn{F_{SC}}). `summary()` names them `fst[region]` and
#'   `fst[population]`, as [fit_fst()] does. They are `NA` unless the model has both levels.
#' * `rho_1`, `rho_2`: the correlation between two populations of one region, and of different
#'   regions. They are `NA` where the model has no such pairs.
#'
#' `as.data.frame()` gives them in one row, or split up:
#'
#' * `by = "population"`: the expected `heterozygosity` and each population's own thetas, whose
#'   means are the model's. Its `theta_II_star` is the population-specific \eqn{F_{ST}}, which is
#'   negative for a population that is more diverse than the gene pool that links the others.
#' * `by = "pair"`: the `correlation`, and the thetas of the two populations taken alone. Their
#'   `theta_II_star` is the pairwise \eqn{F_{ST}}.
#'
#' @param model A model from [island_model()] or [migration_model()].
#' @inheritParams shared_arguments
#' @return A list with the statistics above and
#' * `mean`: \eqn{u}, named by allele;
#' * `correlation`: the correlations between populations, as a matrix named by population;
#' * `residual`: the largest relative error left in the equations, or `NA` for closed forms.
#'
#' `vcov()` gives \eqn{\Sigma}, with up to 10,000 rows: the first population's alleles, then the
#' second's, and so on. `summary()` lists the statistics, and `plot()` is a heat map of the pairs.
#' @inherit island_model references
#' @examples
#' coast <- migration_model(stepping_stone(12, m = 0.05), size = 200, mutation = 1e-6)
#' moments <- stationary_moments(coast)
#' moments
#' head(as.data.frame(moments, by = "pair"))
#' vcov(moments)[1:4, 1:4]
#' plot(moments)
#' @export
stationary_moments <- function(model, threads = NULL) {
  call <- environment()
  check_process_model(model)
  threads <- resolve_threads(threads)
  region <- model$strata$region
  if (!is.null(model$islands) && !model$reversible) {
    islands <- model$islands
    model <- as_matrix_model(model, call)
    region <- island_regions(islands)
  }
  solved <- await_job(rs_stationary_moments(list(model = model, threads = threads)), "Solving")
  identity <- solved[c("common", "diversity", "deviation")]
  classes <- if (is.null(model$islands)) {
    mean_deviations(identity$deviation, region)
  } else {
    island_deviations(t(identity$deviation), model$islands)
  }
  moments <- c(
    list(format = 1L, mean = model$mean),
    theta_statistics(identity$common, identity$diversity, classes),
    list(correlation = NULL, residual = solved$residual, identity = identity, terms = solved$terms,
         model = model)
  )
  if (is.null(model$islands) || count_populations(model) <= max_stored_correlations) {
    moments$correlation <- correlation_matrix(moments, call)
  }
  structure(moments, class = "stationary_moments")
}

# The mean deviation of a population with itself (`own`), `within` and `among` regions, and in the
# `outer`most class of pairs that there is.
mean_deviations <- function(deviation, region) {
  own <- mean(diag(deviation))
  diag(deviation) <- NA
  mean_of <- function(values) if (all(is.na(values))) NA_real_ else mean(values, na.rm = TRUE)
  if (is.null(region)) {
    return(list(own = own, within = NA_real_, among = NA_real_, outer = mean_of(deviation)))
  }
  together <- outer(region, region, "==")
  classes <- list(own = own, within = mean_of(deviation[together]))
  classes$among <- mean_of(deviation[!together])
  classes$outer <- if (is.na(classes$among)) classes$within else classes$among
  classes
}

# The same from three columns, with a row for each island model.
island_deviations <- function(deviation, islands) {
  within <- replace(deviation[, 2], islands$populations == 1, NA)
  among <- replace(deviation[, 3], islands$regions == 1, NA)
  outer <- ifelse(is.na(among), within, among)
  list(own = deviation[, 1], within = within, among = among, outer = outer)
}

theta_statistics <- function(common, diversity, classes) {
  variance <- common + classes$own
  list(
    theta_I = variance,
    theta_II = classes$own / diversity,
    theta_II_star = (classes$own - classes$outer) / (diversity - classes$outer),
    rho_1 = (common + classes$within) / variance,
    rho_2 = (common + classes$among) / variance,
    fst_region = (classes$within - classes$among) / (diversity - classes$among),
    fst_population = replace((classes$own - classes$within) / (diversity - classes$within),
                             is.na(classes$among), NA)
  )
}

pair_matrix <- function(values, model, call) {
  if (!is.null(model$islands)) {
    return(island_pairs(model$islands, values, call))
  }
  dimnames(values) <- dimnames(model$migration)
  values
}

correlation_matrix <- function(moments, call) {
  identity <- moments$identity
  # Rounding can leave the covariance of unlinked populations just below 0.
  covariance <- pair_matrix(pmax(identity$common + identity$deviation, 0), moments$model, call)
  correlation <- pmin(covariance / tcrossprod(sqrt(diag(covariance))), 1)
  diag(correlation) <- 1
  correlation
}

# The correlations of a large island model are written out only for those who ask.
#' @export
`$.stationary_moments` <- function(x, name) {
  .subset2(x, name) %||% if (name == "correlation") correlation_matrix(x, NULL)
}

#' @export
vcov.stationary_moments <- function(object, ...) {
  check_no_dots(...)
  model <- object$model
  rows <- count_populations(model) * length(model$alleles)
  if (rows > max_covariance_rows) {
    abort_fstbayes(c(
      "The covariance is too large to hold.",
      x = "It has {format_count(rows)} rows and would take {signif(8e-9 * rows^2, 2)} GB; the limit
           is {format_count(max_covariance_rows)} rows."
    ), "limit")
  }
  covariance <- 0
  for (term in object$terms) {
    pairs <- term$covariance
    if (!is.null(model$islands)) {
      pairs <- island_pairs(model$islands, pairs, environment())
    }
    covariance <- covariance + kronecker(pairs, tcrossprod(term$loadings))
  }
  populations <- model_strata(model, environment())$population
  labels <- paste(rep(populations, each = length(model$alleles)), model$alleles, sep = ":")
  dimnames(covariance) <- list(labels, labels)
  covariance
}

moment_meanings <- c(
  theta_I = "variance over time, over u(1 - u)",
  theta_II = "variance among these populations at one time (G_ST)",
  theta_II_star = "F_ST, as fit_fst() and Weir and Cockerham estimate it",
  rho_1 = "correlation within a region",
  rho_2 = "correlation between regions",
  fst_region = "F_CT, among regions",
  fst_population = "F_SC, among the populations of a region"
)

# Results of the first release have no statistics by level.
moment_statistics <- function(moments) {
  moments[intersect(names(moment_meanings), names(moments))]
}

moment_variables <- function(fields) {
  sub("^fst_(.*)", "fst[\\1]", fields)
}

#' @export
summary.stationary_moments <- function(object, ...) {
  check_no_dots(...)
  values <- Filter(Negate(is.na), unlist(moment_statistics(object)))
  plain_table(list(variable = moment_variables(names(values)), value = values))
}

#' @export
print.stationary_moments <- function(x, digits = 4, ...) {
  start_print(..., digits = digits)
  table <- summary(x)
  meanings <- rlang::set_names(moment_meanings, moment_variables)
  shown <- function(values) format(vapply(values, format, "", digits = digits))
  mean <- c(trimws(shown(utils::head(x$mean, 6))), if (length(x$mean) > 6) "...")
  writeLines(c(
    describe_model(x$model),
    paste("Stationary mean frequencies u:", toString(mean)),
    "",
    paste(" ", format(table$variable), shown(table$value), "", meanings[table$variable]),
    "",
    if (is.na(x$residual)) {
      "From the closed forms."
    } else {
      paste0("Solved to a relative residual of ", format(x$residual, digits = 2), ".")
    }
  ))
  invisible(x)
}

#' @rdname stationary_moments
#' @param x A result of `stationary_moments()`.
#' @param by Whether a row is the whole model, a population or a pair of populations.
#' @param row.names,optional,... Not used.
#' @export
as.data.frame.stationary_moments <- function(x, row.names = NULL, optional = FALSE, ..., # nolint
                                             by = c("model", "population", "pair")) {
  call <- environment()
  check_table_dots(...)
  if (!is.null(row.names)) {
    abort_fstbayes("{.arg row.names} is not used. Name the second argument {.arg by}.")
  }
  switch(match_choice(by, c("model", "population", "pair")),
    model = plain_table(moment_statistics(x)),
    population = population_moments(x, call),
    pair = {
      pairs <- pair_moments(x, call)
      labels <- rownames(pairs$correlation)
      cells <- which(lower.tri(pairs$correlation), arr.ind = TRUE)
      names <- list(first = labels[cells[, 2]], second = labels[cells[, 1]])
      plain_table(c(names, lapply(pairs, `[`, cells)))
    }
  )
}

population_moments <- function(moments, call) {
  identity <- moments$identity
  table <- model_strata(moments$model, call)
  if (is.null(moments$model$islands)) {
    classes <- mean_deviations(identity$deviation, table$region)
    classes$own <- diag(identity$deviation)
    with_mean <- rowMeans(identity$deviation)
  } else {
    classes <- island_deviations(t(identity$deviation), moments$model$islands)
    with_mean <- 0
  }
  thetas <- theta_statistics(identity$common, identity$diversity, classes)
  variance <- sum(moments$mean * (1 - moments$mean))
  table$heterozygosity <- variance * (identity$diversity - classes$own)
  table$theta_I <- thetas$theta_I
  table$theta_II <- (classes$own - 2 * with_mean) / identity$diversity
  table$theta_II_star <- thetas$theta_II_star
  table
}

# The statistics of each pair of populations taken alone, as matrices.
pair_moments <- function(moments, call) {
  identity <- moments$identity
  between <- pair_matrix(identity$deviation, moments$model, call)
  own <- outer(diag(between), diag(between), "+") / 2
  list(
    correlation = moments$correlation,
    theta_I = identity$common + own,
    theta_II = (own - between) / (2 * identity$diversity - own - between),
    theta_II_star = (own - between) / (identity$diversity - between)
  )
}

#' @rdname stationary_moments
#' @param value What the heat map shows for each pair.
#' @export
plot.stationary_moments <- function(x, value = c("theta_II_star", "correlation"), ...) {
  check_no_dots(...)
  value <- match_choice(value, c("theta_II_star", "correlation"))
  values <- pair_moments(x, environment())[[value]]
  diag(values) <- NA
  # With rare mutation every correlation is near 1, so their colours do not start at 0.
  plot <- if (value == "correlation") {
    plot_pairs(values, "Correlation", NULL)
  } else {
    plot_pairs(pmax(values, 0), quote(F[ST]))
  }
  plot + ggplot2::labs(caption = describe_model(x$model))
}
