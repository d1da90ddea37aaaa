# Which of a population map's columns are its strata.

# The population and the columns in which it nests. Others, such as sex or latitude, are not strata.
guess_strata <- function(map, key, of_individuals, call) {
  names <- map[[key]]
  useful <- !vapply(map, function(column) identical(column, names) || all(is.na(column)), TRUE)
  if (sum(useful) > 1) {
    useful <- useful & !vapply(map, is_measure, TRUE)
  }
  is_bare <- !any(nzchar(names(map)))
  if (is_bare && length(map) == 6 && key == 2) {
    useful <- seq_along(map) == 1 # PLINK's .fam file, whose families are the populations
  } else if (is_bare && any(useful[-seq_len(key)])) {
    useful[seq_len(key)] <- FALSE # its cluster files put the family before the individual
  }
  columns <- as.list(map)[useful]
  inner <- population_column(columns, names, names(map)[key], of_individuals, call)
  population <- if (inner) columns[[inner]] else names
  outer <- outer_levels(columns[setdiff(seq_along(columns), inner)], population, call)
  list2DF(c(outer, list(population = population)))
}

# Which of `columns` holds the populations; 0 if the map's key does.
population_column <- function(columns, names, key_heading, of_individuals, call) {
  headings <- gsub("[^a-z]", "", tolower(c(key_heading, names(columns))))
  usual <- c("population", "populations", "pop", "populationid", "popid", "populationname")
  usual <- c(usual, "popname", "populationcode", "popcode")
  named <- stats::na.omit(match(usual, headings)) - 1
  named <- named[named > 0 | !of_individuals]
  if (length(named)) {
    return(named[1])
  }
  if (!of_individuals) {
    return(0)
  }
  if (!length(columns)) {
    abort_fstbayes("The population map names individuals but no populations.", call = call)
  }
  is_sex <- function(labels) all(tolower(labels) %in% c("m", "f", "u", "male", "female", NA))
  is_fact <- is_heading(names(columns), "note") | vapply(columns, is_sex, NA)
  candidates <- which(!is_fact | all(is_fact))
  units <- vapply(columns[candidates], count_units, 0)
  finest <- candidates[[which.max(units)]]
  nested <- vapply(columns[candidates], nests_in, TRUE, inner = columns[[finest]])
  if (length(columns) > 1 && (!all(nested) || max(units) == count_units(names))) {
    cause <- if (any(nzchar(headings))) "None of them is named \"population\"." else
      "The map has no header, and needs one to name them by."
    abort_unclear_strata(cause, call)
  }
  finest
}

# Within one population, "North" and "north" can only be the same region.
spelt_alike <- function(labels, population) {
  if (nests_in(population, labels) || !nests_in(population, folded_labels(labels))) {
    return(labels)
  }
  spellings <- unique(labels)
  spellings <- spellings[order(-tabulate(match(labels, spellings)), spellings, method = "radix")]
  spellings[match(folded_labels(labels), folded_labels(spellings))]
}

outer_levels <- function(columns, population, call) {
  columns <- lapply(columns, spelt_alike, population)
  units <- vapply(columns, count_units, 0)
  is_level <- is_heading(names(columns), "level")
  holds <- vapply(columns, nests_in, TRUE, inner = population)
  # Plots numbered 1, 2, ... in every region must not be pooled across regions.
  crosses <- is_level & !holds & !vapply(columns, nests_in, TRUE, outer = population)
  if (any(crosses)) {
    level <- list_names(names(columns)[crosses])
    abort_unclear_strata(paste("A population's name comes under more than one", level), call)
  }
  complete <- vapply(columns, function(column) !anyNA(column[!is.na(population)]), TRUE)
  groups <- complete & units > 1 & units < count_units(population)
  kept <- which(holds & (is_level | groups))
  # One misspelt label is enough to make a level cut across the populations.
  if (length(across <- which(!holds & units < count_units(population) & nzchar(names(columns))))) {
    inform_assumed(paste0(
      "These columns vary within a population, so they are not strata: ",
      list_names(names(columns)[across]), "."
    ))
  }
  if (length(finer <- which(!holds & units >= count_units(population) &
                              is_level_heading(names(columns))))) {
    inform_assumed(paste0(
      "These columns are finer than the populations, and are not used: ",
      list_names(names(columns)[finer]), ". To use one, end `strata` with it."
    ))
  }
  columns <- columns[kept[order(units[kept], tolower(names(columns)[kept]), method = "radix")]]
  for (level in seq_along(columns)[-1]) {
    if (!nests_in(columns[[level]], columns[[level - 1]])) {
      pair <- list_names(names(columns)[level - 1:0])
      abort_unclear_strata(paste("These cut across each other:", pair), call)
    }
  }
  headings <- as.character(names(columns))
  rlang::set_names(columns, make.unique(replace(headings, !nzchar(headings), "group"), "_"))
}

abort_unclear_strata <- function(cause, call) {
  abort_fstbayes(c(
    "It is not clear which columns of the population map are the strata.",
    x = "{cause}",
    i = "Name them, outermost first, as in {.code strata = ~ region/population}."
  ), call = call)
}
