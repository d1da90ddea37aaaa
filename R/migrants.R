# What the estimates of migration share: what a migrant is, and the wording of the results.

migrant_ploidy <- function(ploidy, of_data, call) {
  if (is.null(ploidy) && is.na(of_data)) {
    abort_fstbayes("The data are of mixed ploidy, so {.arg ploidy} must be given.", call = call)
  }
  check_number(ploidy %||% of_data, 1, 100, arg = "ploidy", call = call)
}

# Where the migrants of each level of islands come from.
level_sources <- function(levels) {
  paste0("any other ", levels, c("", sprintf(" of its %s", levels[-length(levels)])))
}

# Each to its own digits, since Nm spans orders of magnitude.
format_figure <- function(values, digits = 3) {
  vapply(signif(values, digits), format, "", digits = 15, big.mark = ",", decimal.mark = ".",
         scientific = FALSE)
}

format_p_value <- function(p) {
  if (p < 1e-4) "p < 0.0001" else paste("p =", format_count(signif(p, 2)))
}

format_estimates <- function(table, digits = 3) {
  paste0(format_figure(table$mean, digits), " (", format_figure(table$lower, digits), " to ",
         format_figure(table$upper, digits), ")")
}

# The counts of `x` with their `inbreeding` and `linkage`. A fit supplies those that are not given.
counts_for_moments <- function(x, strata, inbreeding, blocks, call) {
  check_number(inbreeding %||% 0, 0, 1, arg = "inbreeding", call = call)
  check_in_memory(x, call)
  if (inherits(x, "fstbayes_fst")) {
    inbreeding <- inbreeding %||% assumed_inbreeding(x)
    blocks <- blocks %||% x[["blocks"]]
  }
  counts <- prepare_counts(x, strata, call)
  list(counts = counts, inbreeding = inbreeding, linkage = linkage_of(counts, blocks, call))
}
