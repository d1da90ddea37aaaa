#' The expected F_ST of a polymorphic locus, by simulation
#'
#' Estimates \eqn{\theta_{III} = E[\mathrm{Var}(p_i) / \bar p (1 - \bar p)]}, the mean of one
#' locus's \eqn{F_{ST}} among all the populations in one generation, given that the locus is
#' polymorphic. With more than two alleles, numerator and denominator are summed over alleles. It is
#' a mean of ratios, where `theta_II` of [stationary_moments()] is a ratio of means; the two part
#' when rare alleles are common.
#'
#' Each replicate starts in the exact stationary state and is followed for the same number of
#' generations. The Monte Carlo error comes from the spread among these independent replicates, so
#' it allows for any autocorrelation. Replicates are added until it is small enough.
#'
#' @param model A model from [island_model()] or [migration_model()].
#' @param tolerance The Monte Carlo error to reach, as a share of the estimate. Halving it takes
#'   four times as long.
#' @param max_draws Stop at this many replicates, with a warning if the error is still too large.
#'   It is at least 100, since fewer would understate the error.
#' @inheritParams shared_arguments
#' @return A list of
#' * `theta_III`, and its Monte Carlo standard error `mcse`;
#' * `sd`: the standard deviation of one polymorphic locus's \eqn{F_{ST}};
#' * `efficiency`: the share of generations that are polymorphic, and its error `efficiency_mcse`;
#' * `replicates`, and the `generations` in each.
#'
#' `as.data.frame()` gives these in one row, `summary()` gives the estimates with their errors, and
#' `plot()` shows the distribution of one locus's \eqn{F_{ST}}.
#' @inherit island_model references
#' @examples
#' model <- island_model(5, 5, size = 50, m_within = 0.04, m_among = 0.01, mutation = 0.005)
#' theta <- simulate_theta(model, seed = 1)
#' theta
#' plot(theta)
#' @export
simulate_theta <- function(model, tolerance = 0.01, max_draws = 1e6, seed = NULL, threads = NULL) {
  check_process_model(model)
  check_number(tolerance, 1e-6, 1)
  check_number(max_draws, 100, 1e8, whole = TRUE)
  simulated_strata(model, environment())
  theta <- await_job(rs_simulate_theta(list(
    model = model, tolerance = tolerance, max_draws = max_draws,
    seed = resolve_seed(seed), threads = resolve_threads(threads)
  )), "Simulating replicates")
  if (!isTRUE(theta$mcse <= tolerance * theta$theta_III)) {
    warn_fstbayes(c(
      "After {format_count(theta$replicates)} replicates the Monte Carlo error is
       {signif(theta$mcse / theta$theta_III, 2)} of the estimate, not {tolerance}.",
      i = "Raise {.arg max_draws}."
    ), "convergence")
  }
  structure(c(list(format = 1L), theta, list(model = model)), class = "simulated_theta")
}

#' @export
print.simulated_theta <- function(x, ..., digits = 4) {
  start_print(..., digits = digits)
  values <- format(vapply(x[c("theta_III", "sd", "efficiency")], format, "", digits = digits))
  error <- function(mcse) paste0(" (Monte Carlo error ", format(mcse, digits = 2), ")")
  writeLines(c(
    describe_model(x$model),
    paste(with_noun(x$replicates, "replicate"), "of", with_noun(x$generations, "generation")),
    "",
    paste0("  ", format(names(values)), " ", values, "  ", c(
      paste0("mean F_ST of a polymorphic locus", error(x$mcse)),
      "its standard deviation among loci",
      paste0("share of generations that are polymorphic", error(x$efficiency_mcse))
    ))
  ))
  invisible(x)
}

#' @export
summary.simulated_theta <- function(object, ...) {
  check_no_dots(...)
  data.frame(
    variable = c("theta_III", "efficiency"),
    mean = c(object$theta_III, object$efficiency),
    mcse = c(object$mcse, object$efficiency_mcse)
  )
}

#' @export
as.data.frame.simulated_theta <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  check_table_dots(...)
  plain_table(x[setdiff(names(x), c("format", "histogram", "model"))])
}

#' @export
plot.simulated_theta <- function(x, ...) {
  check_no_dots(...)
  if (x$efficiency == 0) {
    abort_fstbayes("There is nothing to plot: no simulated generation was polymorphic.")
  }
  # Some sixty bars, made of the fine bins up to where a thousandth of the mass is left.
  used <- seq_len(which(cumsum(x$histogram) >= 0.999)[1])
  merged <- ceiling(length(used) / 60)
  width <- merged / length(x$histogram)
  mass <- c(rowsum(x$histogram[used], (used - 1) %/% merged))
  bars <- data.frame(theta = (seq_along(mass) - 0.5) * width, density = mass / width)
  ggplot2::ggplot(bars, ggplot2::aes(.data$theta, .data$density)) +
    ggplot2::geom_col(width = width, fill = plot_colours[["sky"]]) +
    ggplot2::geom_vline(xintercept = x$theta_III, colour = plot_colours[["vermilion"]]) +
    ggplot2::labs(caption = bquote(.(paste0(describe_model(x$model), ". Line:")) ~ theta[III]),
                  x = quote(F[ST] ~ "of a polymorphic locus"), y = "Density") +
    theme_fstbayes()
}
