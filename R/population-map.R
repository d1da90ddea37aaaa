# Population maps, which are joined to the data by name and never by position.

# The strata of each sample: a data frame of text, outermost level first, with a row of NA for a
# sample that the map leaves out. The map's remaining columns are its attribute `others`.
#
# `map` is a data frame, a named vector or a file. `individuals` and `populations` give each
# sample's own name and the population that its source puts it in; either may be NULL. `levels`
# names the map's columns that are strata, outermost first. Without it they are worked out, and
# the innermost is named "population".
join_population_map <- function(map, individuals = NULL, populations = NULL, levels = NULL,
                                call = caller_env()) {
  map <- as_map_table(map, c(individuals, populations), call)
  by_individual <- map_key(map, individuals)
  by_population <- map_key(map, populations)
  if (!by_individual$found && !by_population$found) {
    abort_fstbayes(c(
      "No name in the population map is in the data.",
      x = "The data have {list_names(c(individuals, populations))}.",
      x = "The map's first column has {list_names(map[[1]])}."
    ), call = call)
  }
  of_individuals <- by_individual$found > by_population$found
  key <- if (of_individuals) by_individual$column else by_population$column
  samples <- if (of_individuals) individuals else populations
  if (of_individuals) {
    check_distinct_individuals(individuals, populations, call)
  }
  map <- map[!is.na(map[[key]]), , drop = FALSE]
  rows <- match_names(samples, map[[key]])
  strata <- if (length(levels)) {
    map_columns(map, levels, call)
  } else {
    guess_strata(map, key, of_individuals, call)
  }
  check_one_place(map[[key]], strata, call)
  strata <- strata[rows, , drop = FALSE]
  rownames(strata) <- NULL
  left_out <- is.na(strata[[ncol(strata)]])
  report_unmatched(
    samples[is.na(rows)], setdiff(map[[key]], map[[key]][rows]), samples[left_out], call
  )
  check_placed(samples[!left_out], strata[!left_out, , drop = FALSE], call)
  strata[left_out, ] <- NA
  others <- as.list(map)[-key]
  others <- others[nzchar(names(others)) & is.na(match_names(names(others), names(strata)))]
  others <- lapply(others, `[`, rows)
  is_copy <- vapply(others, function(column) {
    identical(column[!left_out], strata[[ncol(strata)]][!left_out])
  }, TRUE)
  structure(strata, others = if (!all(is_copy)) others[!is_copy])
}

# The map as a data frame of text. A column without a heading has the name "".
as_map_table <- function(map, known, call, options = list()) {
  if (is_path(map)) {
    map <- list2DF(read_map(map, known, options, call))
  }
  if (is.matrix(map)) {
    map <- as.data.frame(map)
  }
  if (is.data.frame(map)) {
    row_names <- if (is.character(attr(map, "row.names"))) list(name = rownames(map))
    map <- c(as.list(map)[vapply(map, is.atomic, TRUE)], row_names)
    names(map) <- sub("^V[0-9]+$", "", as_utf8(names(map)))
  } else if (is.atomic(map) && !is.null(names(map))) {
    map <- rlang::set_names(list(names(map), unname(map)), "")
  } else {
    abort_fstbayes(c(
      "{.arg populations} must be a data frame, a named vector or the path of a file.",
      i = "A map is joined by name, never by position: {.code c(ind1 = \"north\", ind2 = ...)}."
    ), call = call)
  }
  if (!length(map) || !length(map[[1]])) {
    abort_fstbayes("The population map is empty.", call = call)
  }
  map <- list2DF(lapply(map, as_labels))
  is_pair <- length(map) == 2 && !any(nzchar(names(map)))
  if (is_pair && !map_key(map[1], known)$found && map_key(map[2], known)$found) {
    map[] <- map[2:1]
  }
  map
}

read_map <- function(file, known, options, call) {
  check_file(file, call)
  settings <- c(file_data(file, NULL, call), list(
    known = as.character(unique(known[!is.na(known)])), threads = 1,
    encoding = options$map_encoding %||% options$encoding
  ))
  is_shared <- length(options$encoding) && is.null(options$map_encoding) && is.null(settings$cells)
  if (is_shared && from_rust(rs_has_two_readings(settings), call)) {
    abort_fstbayes(c(
      "It is not clear whether {.arg encoding} applies to the map, which is valid UTF-8.",
      i = "Give {.code map_encoding = \"UTF-8\"}, or the map's own encoding."
    ), "file", call)
  }
  map <- withCallingHandlers(
    await_job(rs_read_map(settings), "Reading the map", call),
    fstbayes_error_file = function(error) {
      error$body <- sub("`encoding", "`map_encoding", error$body, fixed = TRUE)
      stop(error)
    }
  )
  named_columns(map)
}

# Like match(). A name without an exact match may differ in what spreadsheets and typists change,
# letter case and leading zeros, so long as that confuses no two names on either side.
match_names <- function(names, table) {
  rows <- match(names, table, incomparables = NA)
  loosely <- function(text) {
    distinct <- unique(text)
    plain <- sub("^0+(?=[0-9]+$)", "", tolower(distinct), perl = TRUE)
    replace(plain, plain %in% plain[duplicated(plain)], NA)[match(text, distinct)]
  }
  if (anyNA(rows)) {
    rows[is.na(rows)] <- match(loosely(names), loosely(table), incomparables = NA)[is.na(rows)]
  }
  rows
}

# The column that holds the most of `names`, and how many it holds.
map_key <- function(map, names) {
  names <- unique(names)
  found <- vapply(map, function(column) sum(!is.na(match_names(names, column))), 0)
  headed <- grepl("^(i?id|ind|sample|name)", names(map), ignore.case = TRUE)
  list(column = order(-found, !headed)[1], found = max(found))
}

map_columns <- function(map, levels, call) {
  columns <- match_names(levels, names(map))
  if (anyNA(columns)) {
    abort_fstbayes(c(
      "The population map has no column {list_names(levels[is.na(columns)])}.",
      i = "Its columns are {list_names(names(map))}."
    ), call = call)
  }
  rlang::set_names(map[columns], levels)
}

count_units <- function(labels) {
  length(unique(labels[!is.na(labels)]))
}

# Whether each unit of `inner` lies in one unit of `outer`.
nests_in <- function(inner, outer) {
  known <- !is.na(inner) & !is.na(outer)
  all(outer[known] == outer[known][match(inner[known], inner[known])])
}

abort_unclear_strata <- function(cause, call) {
  abort_fstbayes(c(
    "It is not clear which columns of the population map are the strata.",
    x = "{cause}",
    i = "Name them, outermost first, as in {.code strata = ~ region/population}."
  ), call = call)
}

# The population and the columns in which it nests. Others, such as sex or latitude, are not strata.
guess_strata <- function(map, key, of_individuals, call) {
  names <- map[[key]]
  useful <- !vapply(map, function(column) identical(column, names) || all(is.na(column)), TRUE)
  if (sum(useful) > 1) {
    useful <- useful & !vapply(map, is_measure, TRUE)
  }
  # PLINK's cluster files have no header and put the family before the individual.
  if (!any(nzchar(names(map))) && any(useful[-seq_len(key)])) {
    useful[seq_len(key)] <- FALSE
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
  units <- vapply(columns, count_units, 0)
  finest <- which.max(units)
  nested <- vapply(columns, nests_in, TRUE, inner = columns[[finest]])
  if (length(columns) > 1 && (!all(nested) || units[finest] == count_units(names))) {
    abort_unclear_strata("None of them is named \"population\".", call)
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

check_distinct_individuals <- function(individuals, populations, call) {
  if (is.null(populations)) {
    return()
  }
  shared <- individuals[which(populations != populations[match(individuals, individuals)])]
  if (length(shared)) {
    abort_fstbayes(c(
      "Individuals of different populations share a name, so the map cannot tell them apart.",
      x = "These do: {list_names(shared)}."
    ), call = call)
  }
}

check_one_place <- function(names, strata, call) {
  places <- names[number_combinations(c(list(names), unname(strata)))$first]
  if (anyDuplicated(places)) {
    abort_fstbayes(
      "The population map gives more than one place for {list_names(places[duplicated(places)])}.",
      call = call
    )
  }
}

check_placed <- function(samples, strata, call) {
  if (!length(samples)) {
    abort_fstbayes("The population map gives no sample a population.", call = call)
  }
  for (level in names(strata)[vapply(strata, anyNA, TRUE)]) {
    abort_fstbayes(c(
      "The population map has no {.field {level}} for
       {list_names(samples[is.na(strata[[level]])])}.",
      i = "In a file, put a name that is spelt NA in quotes."
    ), call = call)
  }
}

# A map may cover part of the data, or more than the data. Strays on both sides suggest misspelling.
report_unmatched <- function(data_only, map_only, left_out, call) {
  if (length(data_only) && length(map_only)) {
    abort_fstbayes(c(
      "The names in the population map do not match those in the data.",
      x = "Only in the data: {list_names(data_only)}.",
      x = "Only in the map: {list_names(map_only)}.",
      i = "Correct the spelling. To leave a sample out, list it with an empty population."
    ), call = call)
  }
  if (length(left_out)) {
    warn_fstbayes(
      "Left out, since the map gives them no population: {list_names(left_out)}.", "unmatched"
    )
  }
  if (length(map_only)) {
    warn_fstbayes("In the population map but not in the data: {list_names(map_only)}.", "unmatched")
  }
}
