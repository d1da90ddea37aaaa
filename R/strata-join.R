# Strata of individuals and populations, from their source and from a population map.

# Applies a formula to existing counts, after joining a population map if there is one.
restratify <- function(counts, strata, map, call) {
  levels <- if (!is.null(strata)) strata_levels(strata, call)
  table <- if (!is.null(map)) {
    as_map_table(map, c(counts[["individuals"]]$individual, population_names(counts)), call)
  }
  if (regroups_individuals(counts, levels, table)) {
    return(regroup(counts, levels, table, call))
  }
  if (is.null(map)) {
    return(keep_levels(counts, strata, call))
  }
  own <- as.list(counts$strata)
  own[[length(own)]] <- population_names(counts)
  samples <- sample_strata(own, NULL, levels, table, call, population = length(own))
  placed <- is_placed(samples)
  counts <- with_columns(counts, samples$mapped, counts[["membership"]])
  counts$set_aside <- rbind(counts$set_aside, samples$set_aside)
  if (!all(placed)) {
    counts <- keep_populations(counts, which(placed), call)
  }
  counts$strata <- take_rows(samples$strata, placed)
  pool_populations(counts)
}

is_placed <- function(samples) {
  !is.na(samples$strata[[ncol(samples$strata)]])
}

# Whether the map names individuals, or the formula names one of their columns.
regroups_individuals <- function(counts, levels, map) {
  individuals <- counts[["individuals"]]
  if (is.null(individuals)) {
    return(FALSE)
  }
  others <- levels[is.na(match_names(as.character(levels), c(names(counts$strata), names(map))))]
  any(!is.na(match_names(as.character(others), names(individuals)))) || (
    !is.null(map) &&
      map_key(map, individuals$individual)$found > map_key(map, population_names(counts))$found
  )
}

regroup <- function(counts, levels, map, call) {
  check_calls(counts, "to regroup individuals", call)
  own <- lapply(counts$individuals[-1], as_labels)
  if (is.null(map)) {
    strata <- own[find_names(levels, names(own), "strata", call)]
    samples <- sample_strata(strata, counts$individuals$individual, levels, NULL, call)
  } else {
    samples <- sample_strata(own, counts$individuals$individual, levels, map, call,
                             population = ncol(counts$strata))
  }
  placed <- which(is_placed(samples))
  counts <- with_columns(counts, samples$mapped)
  counts$set_aside <- rbind(counts$set_aside, samples$set_aside)
  retally(counts, placed, seq_len(nrow(counts$loci)), take_rows(samples$strata, placed), call)
}

# Adds columns to the table of individuals, or else to the populations' facts. `rows` is each
# individual's row in them.
with_columns <- function(counts, columns, rows = NULL) {
  field <- if (is.null(counts[["individuals"]])) "population_facts" else "individuals"
  columns <- typed_columns(columns[!names(columns) %in% c("", "individual")])
  if (length(columns)) {
    table <- as.list(counts[[field]])
    table[names(columns)] <- if (is.null(rows)) columns else take_rows(columns, rows)
    counts[[field]] <- plain_table(table)
  }
  counts
}

abort_no_populations <- function(call) {
  abort_fstbayes(c(
    "The data do not say which population each individual is from.",
    i = "Give {.fn allele_counts} a table of {.arg populations}, or a vector named by individual."
  ), call = call)
}

# The `strata` of each sample (a row of NA for one that is left out), what was `set_aside`, and
# the other columns that the map has for it, as `mapped`.
# `own` lists the labels that the source has, among which `population` is the populations'.
sample_strata <- function(own, individuals, levels, map, call, population = NULL) {
  if (is.null(population)) {
    named <- which(tolower(names(own)) %in% c("population", "pop"))
    population <- utils::tail(c(which(is_level_heading(names(own))), named), 1)
  }
  unused <- character()
  if (!is.null(map)) {
    strata <- mapped_strata(own, population, individuals, levels, map, call)
  } else if (!length(own)) {
    abort_no_populations(call)
  } else if (length(levels)) {
    strata <- rlang::set_names(own[find_names(levels, names(own), "strata", call)], levels)
    check_level_order(strata, call)
  } else {
    groups <- own[vapply(own, anyDuplicated, 0L) > 0 & !is_heading(names(own), "note")]
    strata <- groups[nested_levels(groups)]
    strata <- if (length(strata)) strata else own[population]
    if (!length(strata)) abort_unclear_levels(names(own), call)
    unused <- setdiff(names(groups), names(strata))
  }
  mapped <- attr(strata, "others")
  strata <- plain_table(strata)
  chosen <- if (is.null(map)) match_names(names(strata), names(own))
  places <- setdiff(which(is_level_heading(names(own))), chosen)
  if (length(chosen)) {
    names(chosen) <- names(strata)
    check_poolable(own, places, chosen, number_combinations(strata)$code, call)
  }
  names <- individuals %||% if (length(population) && length(map)) own[[population]]
  names <- names %||% as.character(seq_len(nrow(strata)))
  left_out <- !is.null(map) & is.na(strata[[ncol(strata)]])
  for (level in names(strata)) {
    unlabelled <- names[is.na(strata[[level]]) & !left_out]
    if (length(unlabelled)) {
      abort_fstbayes(c(
        "{.code {level}} must have a label for every individual.",
        x = "It is missing for {.val {unlabelled}}."
      ), call = call)
    }
  }
  what <- if (is.null(individuals)) "population" else "individual"
  list(strata = strata, mapped = mapped, set_aside = rbind(
    set_aside_rows(what, unique(names[left_out]), "no place in the population map"),
    set_aside_rows("stratum", unused, "not nested with the populations")
  ))
}

# Each level comes from the map if that has it, and otherwise from the source.
mapped_strata <- function(own, population, individuals, levels, map, call) {
  populations <- if (length(population)) own[[population]]
  if (is.null(individuals) && is.null(populations)) {
    abort_fstbayes("The data name neither individuals nor populations, so no map can be joined.",
                   call = call)
  }
  table <- as_map_table(map, c(individuals, populations), call)
  by_population <- map_key(table, populations)$found >= max(map_key(table, individuals)$found, 1)
  is_own <- function(levels) !is.na(match_names(levels, as.character(names(own))))
  if (ncol(table) == 2 && !any(nzchar(names(table)))) {
    # A named vector, or a file without headings, takes its level's name from the formula.
    name <- c(levels[!is_own(levels)], levels, if (by_population) "group" else "population")[1]
    names(table) <- c(if (by_population) "population" else "individual", name)
    levels <- levels %||% c(name, if (by_population) names(own)[population])
    names(table)[1] <- if (tolower(name) == "population") "name" else names(table)[1]
  }
  if (is.null(levels)) {
    strata <- join_population_map(table, individuals, populations, call = call)
    if (by_population && identical(strata$population, populations)) {
      names(strata)[ncol(strata)] <- names(own)[population]
    }
    return(strata)
  }
  mapped <- !is.na(match_names(levels, names(table))) | !is_own(levels)
  if (!any(mapped)) {
    abort_fstbayes("{.arg strata} names no column of {.arg populations}.", call = call)
  }
  joined <- join_population_map(table, individuals, populations, levels[mapped], call)
  sourced <- own[match_names(levels[!mapped], as.character(names(own)))]
  strata <- c(joined, rlang::set_names(sourced, levels[!mapped]))[levels]
  strata <- lapply(strata, replace, is.na(joined[[1]]), NA)
  check_level_order(strata, call)
  structure(strata, others = attr(joined, "others"))
}
