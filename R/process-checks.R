# Checks of a process model's parameters. Each error names the entry at fault.

max_matrix_populations <- 5000
max_model_alleles <- 500
max_population_size <- 1e12
sum_tolerance <- sqrt(.Machine$double.eps)

# `frame` is that of the function whose arguments are meant.
check_supplied <- function(args, frame) {
  for (arg in args) {
    if (eval(call("missing", as.name(arg)), frame)) {
      abort_fstbayes("{.arg {arg}} is needed and has no default.", call = frame)
    }
  }
}

# Refuses the first of `values` that is not `valid`. `places` names them, if there are several.
check_each <- function(values, valid, wanted, arg, places, call, place = "Population") {
  wrong <- which(is.na(valid) | !valid)[1]
  if (!is.na(wrong)) {
    abort_fstbayes(c(
      "{.arg {arg}} must be {wanted}.",
      x = if (length(places)) {
        "{place} {.val {places[wrong]}} has {.val {values[wrong]}}."
      } else {
        "It is {.val {values[wrong]}}."
      }
    ), call = call)
  }
}

check_numeric <- function(x, arg, call) {
  if (!is.numeric(x) || !length(x)) {
    abort_argument(x, "numeric", arg, call)
  }
}

check_sizes <- function(size, ploidy, places, call, place = "Population") {
  check_number(ploidy, 1, 100, whole = TRUE, call = call)
  check_numeric(size, "size", call)
  wanted <- paste("a number of individuals from", format(2 / ploidy), "to", max_population_size)
  check_each(size, size * ploidy >= 2 & size <= max_population_size, wanted, "size", places, call,
             place)
}

# One value for each population, in the model's order.
per_population <- function(values, labels, arg, call) {
  if (!is.atomic(values) || length(dim(values)) > 1) {
    abort_argument(values, "a vector", arg, call)
  }
  if (!length(values) %in% c(1, length(labels))) {
    abort_fstbayes(c(
      "{.arg {arg}} must have one value, or one for each population.",
      x = "It has {length(values)}, and the model has {length(labels)} population{?s}."
    ), call = call)
  }
  single <- length(values) == 1 && !any(names(values) %in% labels)
  if (single || is.null(names(values))) {
    return(rep(unname(c(values)), length.out = length(labels)))
  }
  unname(c(values))[match_labels(names(values), labels, "population", arg, call)]
}

# Where each of the model's `labels` is among the names that were `given`.
match_labels <- function(given, labels, what, arg, call) {
  given <- as_labels(given)
  found <- match(labels, given)
  if (anyNA(found)) {
    strange <- setdiff(given, labels)
    abort_fstbayes(c(
      "The names in {.arg {arg}} must be the model's {what}s.",
      x = "It lacks {.val {labels[is.na(found)][1]}}.",
      x = if (length(strange)) "It has {.val {strange[1]}}, which the model lacks."
    ), call = call)
  }
  found
}

# The rates may be left out where they can only be 0. `populations` becomes one number if it can.
as_islands <- function(regions, populations, m_within, m_among, call) {
  check_number(regions, call = call)
  check_numeric(populations, "populations", call)
  if (!length(populations) %in% c(1, regions)) {
    abort_fstbayes(c(
      "{.arg populations} must be one number, or one for each region.",
      x = "It has {length(populations)}, and {.arg regions} is {regions}."
    ), call = call)
  }
  check_unit_counts(populations, "populations", if (length(populations) > 1) seq_along(populations),
                    call, "Region")
  check_supplied(c(if (max(populations) > 1) "m_within", if (regions > 1) "m_among"), call)
  islands <- list(
    regions = regions,
    populations = max(populations),
    m_within = if (missing(m_within)) 0 else check_number(m_within, call = call),
    m_among = if (missing(m_among)) 0 else check_number(m_among, call = call)
  )
  check_islands(islands, NULL, call)
  if (any(populations != populations[1])) {
    islands$populations <- populations
  }
  lapply(islands, as.double)
}

check_unit_counts <- function(counts, arg, places, call, place) {
  check_each(counts, counts >= 1 & counts <= 1e9 & counts == round(counts),
             "a whole number from 1 to 1e9", arg, places, call, place)
}

# The fields of `islands` may be vectors, whose elements `rows` then numbers.
check_islands <- function(islands, rows, call) {
  check <- function(arg, valid, wanted) {
    check_each(islands[[arg]], valid(islands[[arg]]), wanted, arg, rows, call, "Row")
  }
  for (arg in c("regions", "populations")) {
    check_unit_counts(islands[[arg]], arg, rows, call, "Row")
  }
  for (arg in c("m_within", "m_among")) {
    check(arg, function(x) x >= 0 & x <= 1, "a chance from 0 to 1")
  }
  check("m_within", function(x) x == 0 | islands$populations > 1,
        "0 where a region has one population")
  check("m_among", function(x) x == 0 | islands$regions > 1, "0 where there is one region")
  total <- islands$m_within + islands$m_among
  check_each(total, total <= 1 + 1e-12, "at most 1", "m_within + m_among", rows, call,
             "Row")
}

as_mutation <- function(mutation, call) {
  if (length(dim(mutation)) == 2) {
    return(as_transitions(mutation, "mutation", call))
  }
  if (!is.numeric(mutation) || !length(mutation) %in% 1:2) {
    abort_argument(mutation, "one rate, the two rates `c(v12, v21)` or a matrix", "mutation", call)
  }
  if (identical(names(mutation), c("v21", "v12"))) {
    mutation <- rev(mutation)
  }
  places <- if (length(mutation) == 2) c("v12", "v21")
  check_each(mutation, mutation >= 0 & mutation <= 1, "a chance from 0 to 1", "mutation", places,
             call, "Rate")
  rates <- rep_len(as.double(mutation), 2)
  as_transitions(rbind(c(1 - rates[1], rates[1]), c(rates[2], 1 - rates[2])), "mutation", call)
}

as_numeric_matrix <- function(x, arg, call) {
  if (is.data.frame(x)) {
    text <- names(x)[!vapply(x, is.numeric, NA)]
    if (length(text)) {
      abort_fstbayes(c(
        "{.arg {arg}} must hold numbers only.",
        x = "Column {.val {text[1]}} does not.",
        i = "Labels belong in the row names."
      ), call = call)
    }
  }
  if (is.data.frame(x) || isS4(x) || inherits(x, "dist")) {
    x <- as.matrix(x)
  }
  if (!is.matrix(x) || !is.numeric(x) || !length(x)) {
    abort_argument(x, "a numeric matrix", arg, call)
  }
  matrix(as.double(x), nrow(x), dimnames = unname(dimnames(x)))
}

# A labelled square matrix whose rows sum to 1. `arg` is "migration" or "mutation".
as_transitions <- function(x, arg, call, default_labels = NULL) {
  limit <- c(migration = max_matrix_populations, mutation = max_model_alleles)[[arg]]
  if (length(dim(x)) == 2 && nrow(x) > limit) {
    abort_fstbayes("{.arg {arg}} may have {format_count(limit)} rows, not {format_count(nrow(x))}.",
                   "limit", call)
  }
  x <- as_numeric_matrix(x, arg, call)
  if (nrow(x) != ncol(x)) {
    abort_fstbayes("{.arg {arg}} must be square, not {nrow(x)} by {ncol(x)}.", call = call)
  }
  if (length(default_labels) != nrow(x)) {
    default_labels <- paste0(c(migration = "P", mutation = "A")[[arg]], seq_len(nrow(x)))
  }
  labels <- transition_labels(x, default_labels, arg, call)
  dimnames(x) <- list(labels, labels)
  hint <- if (all(abs(colSums(x) - 1) <= sum_tolerance, na.rm = TRUE)) {
    c(
      migration = "Its columns do sum to 1. The matrix is backward migration: row i says where the
                   genes of population i come from. Use {.fn t} if yours has that in its columns.",
      mutation = "Its columns do sum to 1. Row r says what allele r becomes, so use {.fn t}."
    )[[arg]]
  } else {
    "The diagonal is the chance of no {arg}: 1 minus the rest of the row."
  }
  check_distributions(x, arg, hint, call)
}

transition_labels <- function(x, default, arg, call) {
  rows <- as_labels(rownames(x) %||% colnames(x) %||% default)
  unusable <- which(is.na(rows) | duplicated(rows))[1]
  if (!is.na(unusable)) {
    abort_fstbayes(c(
      "Each row of {.arg {arg}} must have its own name.",
      x = "Row {unusable} is named {.val {rows[unusable]}}."
    ), call = call)
  }
  columns <- as_labels(colnames(x) %||% rows)
  differs <- which(is.na(columns) | rows != columns)[1]
  # read.csv() and data.frame() pass column names through make.names().
  if (!is.na(differs) && !identical(columns, make.names(rows))) {
    abort_fstbayes(c(
      "The rows and columns of {.arg {arg}} must have the same names, in the same order.",
      x = "Row {differs} is {.val {rows[differs]}}, but column {differs} is
           {.val {columns[differs]}}."
    ), call = call)
  }
  rows
}

# Each row of the labelled matrix must be chances that sum to 1. `hint` is a template.
check_distributions <- function(x, arg, hint, call) {
  if (anyNA(x) || min(x) < 0 || max(x) > 1 + sum_tolerance) {
    # A diagonal computed as 1 minus the rest can fall just below 0.
    x[which(x < 0 & x > -1e-15 & row(x) == col(x))] <- 0
    cell <- which(is.na(x) | x < 0, arr.ind = TRUE)
    cell <- if (nrow(cell)) cell else which(x > 1 + sum_tolerance, arr.ind = TRUE)
    if (nrow(cell)) {
      abort_fstbayes(c(
        "{.arg {arg}} must hold chances from 0 to 1.",
        x = "Row {cell[1, 1]} ({.val {rownames(x)[cell[1, 1]]}}), column {cell[1, 2]}
             ({.val {colnames(x)[cell[1, 2]]}}) has {format(x[cell[1, , drop = FALSE]])}."
      ), call = call)
    }
  }
  sums <- rowSums(x)
  wrong <- which(abs(sums - 1) > sum_tolerance)[1]
  if (!is.na(wrong)) {
    abort_fstbayes(c(
      "Each row of {.arg {arg}} must sum to 1.",
      x = "Row {wrong} ({.val {rownames(x)[wrong]}}) sums to {format(sums[[wrong]], digits = 12)}.",
      i = hint
    ), call = call)
  }
  x
}

# `what` completes "The limit for ...".
check_population_count <- function(populations, limit, what, call) {
  if (populations > limit) {
    abort_fstbayes(c(
      "The limit for {what} is {format_count(limit)} populations.",
      x = "The model has {format_count(populations)}."
    ), "limit", call)
  }
}
