#' Results of a fit of F-statistics
#'
#' `print()` says which number to report, what the others mean and whether the chains converged.
#' `summary()` and `as.data.frame()` give every variable of [fit_fst()] with its interval and
#' diagnostics. `posterior::as_draws()`, `as.array()` and `as.matrix()` give the draws themselves,
#' so that bayesplot's plots take a fit. For `coef()` and `confint()`, see [estimates].
#'
#' @param object,x A result of [fit_fst()].
#' @param ... Not used.
#' @inheritParams shared_arguments
#' @return `summary()` returns a data frame with the columns `variable`, `mean`, `sd`, `lower`,
#'   `upper`, `rhat`, `ess_bulk` and `ess_tail`. A variable that the data cannot inform is `NA`
#'   there, and is not among the draws.
#' @examples
#' fit <- fit_fst(gtrunchier, ~ locality / patch, seed = 1)
#' summary(fit, prob = 0.9)
#' posterior::as_draws_df(fit)
#' @export
summary.fstbayes_fst <- function(object, prob = 0.95, ...) {
  check_no_dots(...)
  check_prob(prob)
  table <- summarise_draws_table(object$draws, prob, object$diagnostics)
  table <- take_rows(table, match(object$variables, table$variable))
  table$variable <- object$variables
  table
}

#' @rdname summary.fstbayes_fst
#' @param row.names,optional Arguments of the generic, not used.
#' @export
as.data.frame.fstbayes_fst <- function(x, row.names = NULL, optional = FALSE, ..., # nolint
                                       prob = 0.95) {
  check_table_dots(...)
  summary(x, prob)
}

#' @rdname summary.fstbayes_fst
#' @exportS3Method posterior::as_draws
as_draws.fstbayes_fst <- function(x, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  posterior::as_draws_array(x$draws)
}

#' @rdname summary.fstbayes_fst
#' @export
as.array.fstbayes_fst <- function(x, ...) {
  check_no_dots(...)
  x$draws
}

#' @rdname summary.fstbayes_fst
#' @export
as.matrix.fstbayes_fst <- function(x, ...) {
  check_no_dots(...)
  matrix(x$draws, ncol = dim(x$draws)[3], dimnames = list(NULL, dimnames(x$draws)[[3]]))
}
