# Counts at fewer levels of strata, with the finer populations pooled.

# Keeps the levels of the formula, and pools the populations of any finer ones.
keep_levels <- function(counts, strata, call) {
  if (is.null(strata)) {
    return(counts)
  }
  levels <- strata_levels(strata, call)
  if (identical(levels, names(counts$strata))) {
    return(counts)
  }
  kept <- find_names(levels, names(counts$strata), "strata", call)
  if (is.unsorted(kept)) {
    swapped <- which(diff(kept) < 0)[1]
    abort_level_order(levels[swapped + 1], levels[swapped], call)
  }
  hierarchy <- hierarchy_of(counts)
  labels <- rlang::set_names(counts$strata[kept], levels)
  for (level in seq_along(kept)) {
    # Without the level above, two units of one label would merge.
    units <- hierarchy[, kept[level]]
    if (nrow(unique(labels[1:level])) < max(units)) {
      labels[[level]] <- unit_names(counts, kept[level])[units]
    }
  }
  counts$strata <- labels
  pool_populations(counts)
}

# Pools the populations whose strata are the same, and puts them in order.
pool_populations <- function(counts) {
  populations <- populations_of(counts$strata)
  unit <- populations$code
  counts$strata <- populations$strata
  if (length(counts[["membership"]])) {
    counts <- with_individuals(counts, counts$individuals, unit[counts$membership])
  }
  if (identical(unit, seq_along(unit))) {
    return(counts)
  }
  if (length(counts[["population_facts"]])) {
    counts$population_facts <- plain_table(summarise_columns(counts$population_facts, unit))
  }
  pool <- function(table) if (!is.null(table)) unname(rowsum(table, unit))
  if (!is.null(counts$pool_size)) {
    # The one pool in which two reads are as likely to come from the same gene copy.
    reads <- rowSums(counts$counts)
    counts$pool_size <- round(c(pool(reads)^2 / pool(reads^2 / counts$pool_size)))
  }
  counts$counts <- pool(counts$counts)
  if (!is.null(counts$genotypes)) {
    tables <- c("homozygotes", "unpaired")
    counts$genotypes[tables] <- lapply(counts$genotypes[tables], pool)
    pairs <- counts$genotypes$heterozygotes
    counts$genotypes$heterozygotes <- tally_heterozygotes(
      pairs$first, pairs$second, unit[pairs$population], pairs$individuals
    )
  }
  counts
}
