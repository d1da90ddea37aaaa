#' Compare hierarchies by their predictive fit
#'
#' Ranks groupings of the same samples, such as five regions, seven or none, by how well each
#' predicts loci that it was not fitted to.
#'
#' @section The score:
#' Each locus's frequencies are integrated out, and its log-likelihood is taken at the parameters
#' that the other loci give. The sum over loci is the expected log predictive density, `elpd`.
#' Linked loci are held out together, in the blocks of [fit_fst()]. The effect of holding out comes
#' from each locus's score and the fit's posterior covariance, so nothing is fitted twice:
#' \deqn{\mathrm{elpd} = \sum_b (\ell_b - g_b' V g_b),}{elpd = sum over blocks of (l - g' V g),}
#' where block \eqn{b} has the log-likelihood \eqn{\ell_b}{l} and the score \eqn{g_b}{g} at the
#' posterior mean, and \eqn{V} is the posterior covariance.
#'
#' Two-allele loci are integrated exactly. Others are integrated by path sampling, twice, with an
#' effort that follows the fits' `ess`. The standard error of a difference comes from its spread
#' over loci, and so includes that Monte Carlo error. With few blocks it is enlarged, so that
#' two of them reach as far as Student's 95% interval.
#'
#' Dominant markers without a stated `inbreeding` are taken at \eqn{f = 0.5}.
#'
#' A grouping that was chosen by looking at these loci has an unfair advantage. Only the same
#' `model` can be compared, and all hierarchies have one \eqn{\theta} at each level.
#'
#' @param x Data, a result of [fit_fst()], or a list of such results.
#' @param ... With data, two or more formulas or a list of them, and any named arguments of
#'   [fit_fst()]. With a fit, the other fits. Names become the labels.
#' @inheritParams shared_arguments
#' @return A data frame of class `strata_comparison`, best first:
#' * `strata`: the label or the formula.
#' * `elpd`: the score, up to a constant that all rows share.
#' * `elpd_diff`, `se_diff`: its difference from the best, and the standard error of that. A
#'   difference of more than two standard errors is clear.
#' * `mcse`: the part of `se_diff` that is Monte Carlo error.
#'
#' It has `print()`, `summary()`, `plot()` and `as.data.frame()` methods.
#' @inherit fit_fst references
#' @seealso [pp_check()], [fit_partition()] to search for groups.
#' @examples
#' compare_strata(gtrunchier, ~ locality / patch, ~ patch, ess = 100, seed = 1)
#' @export
compare_strata <- function(x, ..., seed = NULL, threads = NULL) {
  call <- environment()
  control <- basic_control(seed, threads, call)
  fits <- fits_to_compare(x, list(...), control)
  check_comparable(fits, call)
  candidates <- lapply(fits, function(fit) {
    list(counts = fit$counts, settings = c(settings_of_fit(fit, call), ess = fit$ess))
  })
  job <- rs_compare_strata(candidates, control[c("seed", "threads")])
  found <- await_job(job, "Comparing", call)
  table <- list(
    strata = names(fits), elpd = found$elpd, elpd_diff = found$elpd - max(found$elpd),
    se_diff = found$se_diff, mcse = found$mcse
  )
  new_result(
    plain_table(take_rows(table, order(-found$elpd))), "strata_comparison",
    loci = found$loci, blocks = found$blocks, seed = control$seed
  )
}

# The fits, named by their labels.
fits_to_compare <- function(x, given, control) {
  is_fit <- function(item) inherits(item, "fstbayes_fst")
  is_model <- function(item) is_fit(item) || rlang::is_formula(item)
  is_models <- function(item) rlang::is_bare_list(item) && all(vapply(item, is_model, NA))
  from_fits <- is_fit(x) || (is_models(x) && length(x) > 0)
  given <- c(if (from_fits) list(x), given)
  given <- do.call(c, c(list(list()), Map(function(item, name) {
    if (is_models(item)) item else rlang::set_names(list(item), name)
  }, unname(given), rlang::names2(given))))
  wanted <- vapply(given, if (from_fits) is_fit else rlang::is_formula, NA)
  stray <- !wanted & (vapply(given, is_model, NA) | !nzchar(rlang::names2(given)))
  if (sum(wanted) < 2 || any(stray)) {
    abort_fstbayes(c(
      "A comparison takes two or more fits, or data and two or more formulas.",
      i = "Write it as in {.code compare_strata(hgdp, ~ region/population, ~ population)}."
    ), call = control$call)
  }
  fits <- lapply(given[wanted], function(item) {
    as_fst_fit(if (from_fits) item else x, if (!from_fits) item, given[!wanted], control)
  })
  labels <- rlang::names2(fits)
  unnamed <- labels %in% c("", "strata")
  labels[unnamed] <- vapply(fits[unnamed], function(fit) format_strata(names(fit$strata)), "")
  rlang::set_names(fits, make.unique(labels, " #"))
}

check_comparable <- function(fits, call) {
  traits <- lapply(fits, function(fit) {
    counts <- fit$counts
    # These corrections depend on which samples count as one population.
    by_sample <- !is.null(counts$pool_size) || fit$design$f > 0
    list(
      loci = counts$loci$locus, alleles = counts$alleles,
      `allele counts` = colSums(counts$counts),
      genotypes = if (!is.null(counts$genotypes)) colSums(counts$genotypes$homozygotes),
      model = fit$model, `focal alleles` = fit$focal %||% "most_frequent",
      inbreeding = list(fit$design$inbreeding, as.double(fit$design$f)),
      blocks = fit[["blocks"]],
      `method, and so in their rare alleles` = isTRUE(fit$loci["collapsed"] > 0),
      populations = if (by_sample) list(sort(rowSums(counts$counts)), sort(c(0, counts$pool_size)))
    )
  })
  for (other in seq_along(fits)[-1]) {
    differing <- names(which(!mapply(identical, traits[[1]], traits[[other]])))
    if (length(differing)) {
      abort_fstbayes(c(
        "The fits must be of the same data and model, and differ only in their strata.",
        x = "{.val {names(fits)[c(1, other)]}} differ in their {differing[1]}."
      ), call = call)
    }
  }
}

#' @export
print.strata_comparison <- function(x, digits = 1, ...) {
  start_print(..., digits = digits)
  details <- details_of(x)
  write_wrapped(sprintf(
    "Predictive fit of each hierarchy at %s loci, held out %s", format_count(details$loci),
    if (details$blocks == details$loci) "one at a time" else paste("in", details$blocks, "blocks")
  ))
  table <- plain_table(x)[c("strata", "elpd_diff", "se_diff", "mcse")]
  table[-1] <- lapply(table[-1], formatC, digits = digits, format = "f")
  print_rows(table, Inf)
  close <- x$strata[x$elpd_diff >= -2 * x$se_diff]
  if (any(x$elpd_diff == 0) && nrow(x) > 1) {
    write_wrapped(if (length(close) == 1) {
      paste(close, "predicts best, by more than two standard errors.")
    } else {
      paste0("Within two standard errors of the best: ", toString(close), ". Take the simplest.")
    })
  }
  invisible(x)
}

#' @export
plot.strata_comparison <- function(x, ...) {
  check_no_dots(...)
  check_has_rows(x)
  table <- plain_table(x)
  table$strata <- factor(table$strata, rev(table$strata))
  ggplot2::ggplot(table, ggplot2::aes(.data$elpd_diff, .data$strata)) +
    ggplot2::geom_vline(xintercept = 0, colour = plot_colours[["grey"]]) +
    ggplot2::geom_pointrange(
      ggplot2::aes(
        xmin = .data$elpd_diff - 2 * .data$se_diff, xmax = .data$elpd_diff + 2 * .data$se_diff
      ),
      colour = plot_colours[["blue"]]
    ) +
    ggplot2::scale_y_discrete(labels = function(labels) shorten_labels(labels, 40)) +
    ggplot2::labs(x = "Log predictive density less the best, with two standard errors", y = NULL) +
    theme_fstbayes()
}
