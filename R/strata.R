# The hierarchy of populations: its formula, its units and their names.

# The levels that a formula such as `~ region/population` names, outermost first.
strata_levels <- function(strata, call) {
  walk <- function(term) {
    if (rlang::is_symbol(term) || rlang::is_string(term)) {
      as_utf8(as.character(term))
    } else if (rlang::is_call(term, c("/", "("))) {
      unlist(lapply(as.list(term)[-1], walk))
    } else {
      abort_fstbayes(c(
        "{.arg strata} must be names joined by {.code /}, outermost level first.",
        x = "It has {.code {deparse1(term)}}.",
        i = "Write it as in {.code ~ region/population}."
      ), call = call)
    }
  }
  if (!rlang::is_formula(strata, lhs = FALSE)) {
    abort_argument(strata, "a one-sided formula such as `~ region/population`", "strata", call)
  }
  levels <- walk(rlang::f_rhs(strata))
  repeated <- anyDuplicated(levels)
  if (repeated) {
    abort_fstbayes("{.arg strata} names {.field {levels[repeated]}} twice.", call = call)
  }
  levels
}

# The formula of the given levels, as text for a message.
format_strata <- function(levels) {
  quoted <- vapply(levels, function(level) deparse1(as.name(level), backtick = TRUE), "")
  paste("~", paste(quoted, collapse = "/"))
}

# The positions of the names that an argument gives among those that the data have.
find_names <- function(wanted, names, arg, call) {
  if (!is.character(wanted) || anyNA(wanted)) {
    abort_argument(wanted, "names", arg, call)
  }
  found <- match_names(as_utf8(wanted), as.character(names))
  if (anyNA(found)) {
    abort_fstbayes(c(
      "{.arg {arg}} names {.val {wanted[is.na(found)]}}, which the data lack.",
      i = if (length(names)) "They have {.val {names}}."
    ), call = call)
  }
  repeated <- anyDuplicated(found)
  if (repeated) {
    abort_fstbayes("{.arg {arg}} names {.val {names[found[repeated]]}} twice.", call = call)
  }
  found
}

# Refuses `~ population/region`. Populations numbered afresh in each region also have fewer labels
# than the regions, but then a region has several.
check_level_order <- function(strata, call) {
  for (level in seq_along(strata)[-1]) {
    units <- vapply(strata[level - 1:0], count_units, 0)
    if (units[2] > 1 && units[2] < units[1] && nests_in(strata[[level - 1]], strata[[level]])) {
      abort_level_order(names(strata)[level], names(strata)[level - 1], call)
    }
  }
}

abort_level_order <- function(outer, inner, call) {
  abort_fstbayes(c(
    "{.arg strata} must name the outermost level first.",
    x = "Each {.field {inner}} lies within one {.field {outer}}.",
    i = "Write {.code {format_strata(c(outer, inner))}}."
  ), call = call)
}

# Each population's unit at each level, as a populations x levels matrix. A unit is a label
# within its parent, so populations may be numbered afresh in each region.
hierarchy_of <- function(counts) {
  strata <- counts$strata
  units <- lapply(seq_along(strata), function(level) number_combinations(strata[1:level])$code)
  matrix(unlist(units), ncol = length(strata), dimnames = list(NULL, names(strata)))
}

# A unique name for each unit of a level (a name or a number): its label, or where labels recur
# its whole path, such as "north/1".
unit_names <- function(counts, level) {
  level <- if (is.character(level)) match(level, names(counts$strata)) else level
  units <- take_rows(counts$strata[1:level], !duplicated(hierarchy_of(counts)[, level]))
  if (!anyDuplicated(units[[level]])) {
    return(units[[level]])
  }
  make.unique(do.call(paste, c(unname(as.list(units)), sep = "/")))
}

population_names <- function(counts) {
  unit_names(counts, ncol(counts$strata))
}
