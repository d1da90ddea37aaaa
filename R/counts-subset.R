# Parts of an `allele_counts` object, by population, locus or individual.

#' @rdname allele_counts_methods
#' @export
`[.allele_counts` <- function(x, i, j, ...) {
  check_no_dots(...)
  if (nargs() == 2 && !missing(i)) {
    if (is.character(i) && all(i %in% names(x))) {
      return(unclass(x)[i])
    }
    abort_fstbayes("Subset with a comma: {.code x[populations, ]} or {.code x[, loci]}.")
  }
  subset_counts(x, if (missing(i)) TRUE else i, if (missing(j)) TRUE else j, NULL, environment())
}

#' @rdname allele_counts_methods
#' @export
subset.allele_counts <- function(x, populations = TRUE, loci = TRUE, ..., individuals = NULL) {
  check_no_dots(...)
  x <- migrate_counts(x)
  call <- environment()
  if (!missing(individuals)) {
    check_calls(x, "to choose individuals", call)
  }
  # As in base R, a condition that is NA does not hold.
  choose <- function(condition, table) {
    index <- rlang::eval_tidy(condition, table)
    if (is.logical(index)) index & !is.na(index) else index
  }
  subset_counts(
    x, choose(rlang::enquo(populations), x$strata), choose(rlang::enquo(loci), x$loci),
    choose(rlang::enquo(individuals), x$individuals), call
  )
}

subset_counts <- function(x, populations, loci, individuals, call) {
  x <- migrate_counts(x, call)
  populations <- which(is_indexed(populations, population_names(x), "populations", call))
  loci <- which(is_indexed(loci, x$loci$locus, "loci", call))
  if (is.null(individuals)) {
    return(keep_populations(x, populations, call, loci))
  }
  individuals <- is_indexed(individuals, x$individuals$individual, "individuals", call)
  select_data(x, individuals & x$membership %in% populations, loci, call)
}

is_indexed <- function(index, names, arg, call) {
  if (is.factor(index) || is.character(index)) {
    index <- find_names(as.character(index), names, arg, call)
  }
  valid <- !anyNA(index) && if (is.logical(index)) {
    length(index) %in% c(1, length(names))
  } else {
    is.numeric(index) && all(abs(index) %in% seq_along(names)) && !anyDuplicated(index) &&
      (all(index > 0) || all(index < 0))
  }
  if (!valid) {
    wanted <- paste("names, distinct positions up to", length(names), "or a logical for each")
    abort_argument(index, wanted, arg, call)
  }
  chosen <- replace(logical(length(names)), index, TRUE)
  if (!any(chosen)) {
    abort_fstbayes("The subset has no {arg}.", call = call)
  }
  chosen
}
