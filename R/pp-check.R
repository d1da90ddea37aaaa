#' Check whether a fit describes its data
#'
#' Simulates data from the fitted model and compares them with the real data in four ways. Each
#' failure points to the analysis that can say more.
#'
#' * `overall`: Weir and Cockerham's \eqn{F_{ST}}{F_ST}. It fails where common and rare alleles
#'   are not differentiated as one \eqn{\theta} implies, which is when `fst` and `theta_II_star`
#'   differ.
#' * `loci`: the SD of the loci's \eqn{F_{ST}}{F_ST}; see [locus_fst()].
#' * `populations`: the SD of the populations' own effects on their pairs; see [population_fst()].
#' * `pairs`: the SD of what the hierarchy and those effects leave of the pairs' values. It fails
#'   where the hierarchy misses structure; see [pairwise_fst()] and [compare_strata()].
#'
#' A replicate takes a draw of the parameters and of each locus's root frequencies, and lets every
#' unit drift afresh. It keeps the sample sizes, the inbreeding and the pools.
#' At most 2,000 evenly spread loci are used. Linkage is not simulated, so linked loci raise the
#' last three statistics.
#'
#' Large data sets reject any simple model, so look at the size of a gap as well as its p-value.
#'
#' bayesplot has a function of this name. Whichever masks the other, it takes a result of
#' [fit_fst()] or [allele_counts()], and also whatever bayesplot's takes.
#'
#' @inheritParams population_fst
#' @param replicates How many data sets to simulate.
#' @return A data frame of class `fst_check` with a row for each `statistic`: its `observed` value,
#'   the replicates' `mean`, `lower` and `upper`, and a two-sided `p_value`. `populations` needs
#'   three populations and `pairs` four; otherwise the row is `NA`. It has `print()`, `summary()`,
#'   `plot()` and `as.data.frame()` methods.
#' @references
#' Gelman A, Meng X-L, Stern H (1996) Posterior predictive assessment of model fitness via realized
#' discrepancies. *Statistica Sinica* 6: 733-807.
#' @examples
#' fit <- fit_fst(gtrunchier, ~ locality / patch, ess = 100, seed = 1)
#' check <- pp_check(fit, seed = 1)
#' check
#' plot(check)
#' @export
pp_check <- function(x, strata = NULL, ..., replicates = 200, prob = 0.95, seed = NULL,
                     threads = NULL) {
  if (isNamespaceLoaded("bayesplot") && (missing(x) || is_for_bayesplot(x))) {
    named <- intersect(c("replicates", "prob", "seed", "threads"), names(match.call()))
    given <- c(if (!missing(x)) list(x), if (!missing(strata)) list(strata), mget(named))
    return(rlang::inject(bayesplot::pp_check(!!!given, ...)))
  }
  call <- environment()
  check_number(replicates, 20, 1e5, whole = TRUE)
  check_prob(prob)
  control <- basic_control(seed, threads, call)
  fit <- as_fst_fit(x, strata, list(...), control)
  check_pair_level(NULL, fit$counts, call)
  settings <- c(settings_of_fit(fit, call), control[c("seed", "threads")])
  draws <- round(seq(1, nrow(fit$parameters), length.out = replicates))
  settings$parameters <- settings$parameters[draws, ]
  check <- await_job(rs_predictive_check(fit$counts, settings), "Simulating", call)

  values <- matrix(check$replicates, replicates, byrow = TRUE)
  colnames(values) <- names(check_advice)
  columns <- vapply(seq_along(check_advice), function(column) {
    compare_replicates(check$observed[column], values[, column], prob)
  }, c(observed = 0, mean = 0, lower = 0, upper = 0, p_value = 0))
  new_result(
    plain_table(c(list(statistic = colnames(values)), as.data.frame(t(columns)))), "fst_check",
    replicates = values, loci = check$loci, prob = prob, seed = control$seed
  )
}

is_for_bayesplot <- function(x) {
  has_method <- function(class) {
    !is.null(utils::getS3method("pp_check", class, TRUE, asNamespace("bayesplot")))
  }
  !inherits(x, c("fstbayes_fst", "allele_counts")) &&
    ((is.numeric(x) && is.null(dim(x))) || any(vapply(class(x), has_method, NA)))
}

#' @rawNamespace S3method(bayesplot::pp_check, fstbayes_fst, pp_check_method)
#' @rawNamespace S3method(bayesplot::pp_check, allele_counts, pp_check_method)
pp_check_method <- function(object, ...) {
  pp_check(object, ...)
}

# In plotmath.
check_titles <- c(
  overall = "Overall ~ F[ST]", loci = "'SD among loci'", populations = "'SD among populations'",
  pairs = "'Residual SD among pairs'"
)

check_advice <- c(
  overall = paste(
    "Common and rare alleles are not differentiated as one theta implies, so theta_II_star and",
    "fst differ. Report fst."
  ),
  loci = "Loci differ more than drift explains. locus_fst() shows which.",
  populations = "Populations have drifted unequally. population_fst() gives each its own theta.",
  pairs = paste(
    "There is structure that the hierarchy lacks, such as subgroups, clines or admixture. Look at",
    "pairwise_fst(), and try other groupings with compare_strata()."
  )
)

compare_replicates <- function(observed, replicates, prob) {
  replicates <- replicates[is.finite(replicates)]
  if (!is.finite(observed) || !length(replicates)) {
    return(rep(NA_real_, 5))
  }
  tail <- min(sum(replicates >= observed), sum(replicates <= observed))
  p_value <- min(2 * (tail + 1) / (length(replicates) + 1), 1)
  c(observed, mean(replicates), interval_of(replicates, prob), p_value)
}

#' @export
print.fst_check <- function(x, digits = 3, ...) {
  start_print(..., digits = digits)
  details <- details_of(x)
  write_wrapped(sprintf(
    "The data beside %s replicates from the fit, at %s loci, with %s%% intervals",
    format_count(nrow(details$replicates)), format_count(details$loci), 100 * details$prob
  ))
  print_rows(x, Inf, digits)
  outside <- which(x$observed > x$upper | x$observed < x$lower)
  explained <- x$observed > x$upper | x$statistic == "overall"
  advice <- ifelse(explained, check_advice[x$statistic], "The data vary less than the model's.")
  write_wrapped(c(
    sprintf("%s: %.3g against %.3g. %s", x$statistic, x$observed, x$mean, advice)[outside],
    if (!length(outside)) "The model describes the data in these respects.",
    if (anyNA(x$observed)) "NA: too few populations or loci to show it."
  ))
  invisible(x)
}

#' @export
plot.fst_check <- function(x, ...) {
  check_no_dots(...)
  table <- plain_table(x[!is.na(x$observed), ])
  check_has_rows(table)
  values <- details_of(x)$replicates[, table$statistic, drop = FALSE]
  table$panel <- factor(check_titles[table$statistic], check_titles)
  replicates <- data.frame(panel = rep(table$panel, each = nrow(values)), value = c(values))
  ggplot2::ggplot(replicates, ggplot2::aes(.data$value)) +
    ggplot2::geom_histogram(bins = 40, fill = plot_colours[["sky"]], na.rm = TRUE) +
    ggplot2::geom_vline(
      ggplot2::aes(xintercept = .data$observed), table,
      colour = plot_colours[["vermilion"]], linewidth = 0.8
    ) +
    ggplot2::facet_wrap("panel", scales = "free", labeller = ggplot2::label_parsed) +
    ggplot2::scale_x_continuous(n.breaks = 4) +
    ggplot2::labs(x = NULL, y = "Replicates", caption = "Line: the data.") +
    theme_fstbayes()
}
