#' The estimates and intervals of any result
#'
#' `coef()` gives a result's estimates as a named vector, and `confint()` their intervals as a
#' matrix, whichever analysis made it.
#'
#' @section Columns:
#' In the tables that `summary()` and `as.data.frame()` give, the estimate is called `mean` if it is
#' a mean of draws or of a posterior, `median` where that mean may be infinite, and `estimate`
#' otherwise. Its interval is `lower` to `upper`. A table of several measures names each, as in
#' `he`, `he_lower` and `he_upper`, and the exact results of [stationary_moments()] are a `value`.
#'
#' @section Names:
#' | Result of | Names, for example |
#' |---|---|
#' | [fit_fst()], [weir_cockerham()], [fit_partition()] | `fst`, `theta[region]`, `gst` |
#' | [population_diversity()] | `he[Yoruba]` |
#' | [test_differentiation()] | `phi[region]`, without intervals |
#' | [pairwise_fst()] | `Han & Yoruba` |
#' | [population_fst()] | `theta[population:Yoruba]` |
#' | [window_fst()] | `chr1:1-100000`, without intervals |
#' | [locus_fst()], [locus_association()] | `rs12`, `rs12 ~ rainfall` |
#' | [gene_flow()], [fit_migration()] | `Nm[fst]`, `Alder -> Birch` |
#' | [isolation_by_distance()] | `slope`, `intercept` |
#' | [stationary_moments()], [simulate_theta()] | `theta_II`, `theta_III`, without intervals |
#'
#' @param object A result of one of the functions below.
#' @param parm The names or positions of the estimates; all by default.
#' @param level The intervals' probability. The default is the `prob` that the result was made with,
#'   or else 0.95. Only the results of `fit_fst()`, `fit_partition()` and `fit_migration()` can give
#'   another.
#' @param ... Not used.
#' @return A named vector, or a matrix with a row for each estimate.
#' @examples
#' pairs <- pairwise_fst(gtrunchier, ~ locality)
#' head(coef(pairs))
#' confint(pairs, 1:3)
#' confint(weir_cockerham(gtrunchier, ~ locality / patch, seed = 1))
#' @name estimates
#' @importFrom stats coef confint
NULL

#' @rdname estimates
#' @export
coef.fstbayes_table <- function(object, ...) {
  check_no_dots(...)
  table <- estimates_of(object, NULL, environment())
  rlang::set_names(table$estimate, table$name)
}

#' @rdname estimates
#' @export
confint.fstbayes_table <- function(object, parm, level = NULL, ...) {
  check_no_dots(...)
  call <- environment()
  if (!is.null(level)) {
    check_prob(level, arg = "level")
  }
  table <- estimates_of(object, level, call)
  if (is.null(table$prob)) {
    abort_fstbayes(c("This result has no intervals.", i = "{.fn coef} gives its estimates."))
  }
  if (!isTRUE(all.equal(level %||% table$prob, table$prob))) {
    abort_fstbayes(c(
      "This result keeps only its {100 * table$prob}% intervals.",
      i = "Make it again with {.code prob = {level}}."
    ))
  }
  ends <- sprintf("%g %%", 100 * c(1 - table$prob, 1 + table$prob) / 2)
  limits <- matrix(c(table$lower, table$upper), ncol = 2, dimnames = list(table$name, ends))
  if (missing(parm)) {
    return(limits)
  }
  is_position <- is.numeric(parm) && all(parm %in% seq_along(table$name))
  limits[if (is_position) parm else find_names(parm, table$name, "parm", call), , drop = FALSE]
}

# The results that are lists share these two methods.
#' @evalNamespace sprintf(
#'   "S3method(%1$s, %2$s, %1$s.fstbayes_table)", rep(c("coef", "confint"), each = 6),
#'   c("fstbayes_fst", "fstbayes_partition", "migration_fit", "isolation_by_distance",
#'     "stationary_moments", "simulated_theta")
#' )
NULL

estimate_columns <- c("mean", "median", "estimate", "value")

# Each estimate's `name`, `estimate`, `lower` and `upper`, and the intervals' `prob` if there are
# any. It is `level` if the result can give that.
estimates_of <- function(result, level, call) {
  details <- details_of(result)
  prob <- details[["prob"]] %||% details$bootstrap$prob
  if (!is.data.frame(result)) {
    prob <- result[["prob"]]
  }
  if (inherits(result, c("fstbayes_fst", "fstbayes_partition", "migration_fit"))) {
    prob <- level %||% prob %||% 0.95
    table <- summary(result, prob = prob)
  } else if (inherits(result, "population_diversity")) {
    table <- diversity_estimates(result)
  } else {
    table <- if (is.data.frame(result)) plain_table(result) else summary(result)
  }
  name <- switch(class(result)[1],
    fst_check = ,
    strata_comparison = abort_fstbayes(
      c("This result compares, and has no estimates.", i = "{.fn as.data.frame} gives its table."),
      call = call
    ),
    differentiation_test = sprintf("phi[%s]", table$level),
    pairwise_fst = paste(table$first, "&", table$second, recycle0 = TRUE),
    population_fst = sprintf("theta[%s:%s]", table$level, table$unit),
    window_fst = sprintf("%s:%.0f-%.0f", table$chromosome, table$start, table$end),
    locus_fst = table$locus,
    locus_association = paste(table$locus, "~", table$covariate, recycle0 = TRUE),
    gene_flow = sprintf("Nm[%s]", table$from),
    migration_fit = paste(table$from, "->", table$to),
    table$variable
  )
  column <- intersect(c(estimate_columns, "phi"), names(table))[1]
  list(name = name, estimate = table[[column]], lower = table[["lower"]], upper = table[["upper"]],
       prob = if (!is.null(table[["lower"]])) prob)
}

diversity_estimates <- function(diversity) {
  details <- details_of(diversity)
  table <- plain_table(diversity)
  unit <- if (details$by != "locus") {
    strata <- table[seq_along(details$levels)]
    units <- number_combinations(strata)
    population_names(list(strata = take_rows(strata, units$first)))[units$code]
  }
  rows <- do.call(paste, c(Filter(length, list(unit, table[["locus"]])), sep = ":"))
  measures <- c("ho", "he", "fis", "allelic_richness", "private_richness")
  long <- function(suffix) unlist(as.list(table)[paste0(measures, suffix)], use.names = FALSE)
  list(variable = sprintf("%s[%s]", rep(measures, each = nrow(table)), rows), estimate = long(""),
       lower = long("_lower"), upper = long("_upper"))
}
