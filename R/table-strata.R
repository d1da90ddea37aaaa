# Which of a table's columns of labels are its strata.

check_labelled <- function(strata, rows, call) {
  for (level in names(strata)[vapply(strata, anyNA, TRUE)]) {
    abort_fstbayes(c(
      "{.code {level}} must have a label in every row.",
      x = "{rows[which.max(is.na(strata[[level]]))]} has a missing value.",
      i = "In a file, put a name that is spelt NA in quotes."
    ), call = call)
  }
}

# The level's name where the populations are the headings of the columns, or the rows' names.
level_of_headings <- function(levels, call) {
  if (length(levels) > 1) {
    abort_fstbayes(c(
      "The table has no column {.field count}, and its headings or row names give one level only.",
      i = "Give the name of the {.arg count} column, or the strata of the {.arg populations}."
    ), call = call)
  }
  levels %||% "population"
}

# The columns of the strata where no formula names them all.
guess_levels <- function(own, named, are_individuals, ignored, call) {
  headings <- as.character(names(own))
  kinds <- heading_kinds(headings)
  is_place <- kinds %in% c("population", "level") & !headings %in% ignored
  units <- vapply(own, count_units, 0)
  is_label <- kinds %in% c("other", "individual", if (length(own) == 1) "unnamed") &
    !headings %in% ignored & !vapply(own, is_measure, TRUE)
  if (any(is_place)) {
    is_label <- is_label & !are_individuals & units > 1 & units != max(units[is_place])
  }
  candidates <- sort(union(named, which(is_place | is_label)))
  if (!length(candidates)) {
    # PLINK's families, as in its binary files.
    candidates <- which(headings == "FID" & units > 1 & units < lengths(own))
  }
  levels <- nested_levels(own[candidates])
  if (is.null(levels)) {
    abort_unclear_levels(headings[candidates], call)
  }
  rlang::set_names(candidates[levels], headings[candidates[levels]])
}

# Which of several columns of labels are the strata, outermost first, or NULL if that is a choice.
nested_levels <- function(columns) {
  if (length(columns) < 2) {
    return(if (length(columns)) 1L)
  }
  distinct <- take_rows(columns, number_combinations(columns)$first)
  codes <- lapply(distinct, function(column) number_values(as_labels(column))$code)
  units <- vapply(codes, max, 0L)
  is_population <- is_heading(names(columns), "population")
  is_level <- is_level_heading(names(columns))
  levels <- order(units, is_population)
  outer <- levels[-length(levels)]
  nested <- mapply(nests_in, codes[levels[-1]], codes[outer])
  if (all(nested & (diff(units[levels]) > 0 | (is_level & !is_population)[outer]))) {
    levels
  } else if (all(is_level) && sum(is_population) == 1) {
    # Populations numbered afresh within their regions.
    outer <- nested_levels(distinct[!is_population])
    if (length(outer)) c(which(!is_population)[outer], which(is_population))
  }
}

# Rows of one population are about to be pooled although they differ in `columns`. That is plainly
# meant where a column divides the populations. Where it cuts across them, one label may stand for
# several populations.
check_poolable <- function(own, columns, levels, population, call) {
  names <- names(own)
  innermost <- levels[length(levels)]
  for (column in columns) {
    code <- number_values(own[[column]])$code
    finer <- is_heading(names[column], c("population", "individual")) ||
      (column > innermost && !is_heading(names[innermost], "population"))
    if (!finer && !nests_in(code, population) && !nests_in(population, code)) {
      abort_fstbayes(c(
        "The same {.field {names[innermost]}} comes under more than one {.field {names[column]}}.",
        i = "If these are different populations, write
             {.code {format_strata(c(names[column], names(levels)))}}.",
        i = "To pool them, first make {.fn allele_counts} with
             {.code {format_strata(c(names(levels), names[column]))}}, then leave that level out."
      ), call = call)
    }
  }
}

abort_unclear_levels <- function(names, call) {
  abort_fstbayes(c(
    if (length(names)) {
      "It is not clear which of {.field {names}} are the strata."
    } else {
      "No column seems to hold the populations."
    },
    i = "Name them in {.arg strata}, outermost first, as in {.code ~ region/population}.",
    i = if (!length(names)) "Or give a table of {.arg populations}, which is joined by name."
  ), call = call)
}
