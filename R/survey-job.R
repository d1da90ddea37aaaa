# What the analyses that need no model share.

# Runs `start`, a Rust function that takes the data and the `settings`, and waits for it. The
# packed genotypes are passed on only if the analysis is of `individuals`, or some are polyploid.
# A stated `inbreeding` takes the place of the genotypes.
await_survey <- function(start, counts, settings, label, call, individuals = FALSE,
                         inbreeding = NULL) {
  polyploid <- is.null(inbreeding) && has_polyploids(counts)
  shared <- list(
    hierarchy = hierarchy_of(counts), inbreeding = inbreeding %||% 0, polyploid = polyploid
  )
  unused <- c(if (!individuals && !polyploid) "calls", if (!is.null(inbreeding)) "genotypes")
  data <- unclass(counts)
  await_job(start(data[setdiff(names(data), unused)], c(settings, shared)), label, call)
}

has_polyploids <- function(counts) {
  max(counts$calls$copies, 0L) > 2
}

check_level <- function(level, counts, call) {
  levels <- names(counts$strata)
  match_choice(level %||% levels[length(levels)], levels, "level", call)
}

# The data with the units of `level` as their populations.
pooled_at <- function(counts, level, call) {
  levels <- names(counts$strata)
  kept <- levels[seq_len(match(check_level(level, counts, call), levels))]
  if (identical(kept, levels)) {
    return(counts)
  }
  described_counts(counts, stats::as.formula(format_strata(kept)), call)
}

# The individuals of each population, if the data name them.
population_sizes <- function(counts) {
  if (!is.null(counts$membership)) tabulate(counts$membership, nrow(counts$strata))
}

# The strata and then the `columns`. A level that has a column's name gives way to it.
beside_strata <- function(strata, columns) {
  names(strata) <- utils::tail(make.unique(c(names(columns), names(strata))), length(strata))
  plain_table(c(strata, columns))
}
