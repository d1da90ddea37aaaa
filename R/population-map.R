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
