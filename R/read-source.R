# From anything that Rust reads to allele counts.
#
# Opening gives a source: what is known of its samples (`individuals`, `populations`, `regions` and
# other `columns`, each of which may be NULL), the `layout` for the audit, and a function that
# counts them once each has its population.

# Genotypes that would take more bytes than this are only counted, unless the user says otherwise.
max_kept_bytes <- 1e9

# `data` names the `files`, or holds a workbook's `cells`, a `table` or `dosages`.
open_source <- function(data, format, settings, threads, call) {
  source <- rs_open_files(c(data, settings, format = format, threads = threads)) |>
    await_job("Opening", call)
  inform_assumed(source$notes)
  source$columns <- named_columns(source$columns)
  source <- source[lengths(source) > 0]
  source$layout <- c(Format = format, stats::setNames(source$layout, source$headings))
  source$count <- function(settings) {
    on.exit(rs_release(source$files))
    await_job(rs_count_files(source$files, c(settings, threads = threads)), "Reading", call)
  }
  source
}

# Opens the data, joins the map and counts.
read_source <- function(data, format, strata, map, options, threads, call) {
  is_table <- format == "table"
  map_table <- function(known) if (!is.null(map)) as_map_table(map, known, call, options)
  # A table's headings, or a sequence's whole title, may be names that the map has.
  names_in_map <- if (is_table || format == "fasta") map_table(NULL)
  settings <- reader_settings(options, strata, names_in_map, call)
  source <- open_source(data, format, settings, threads, call)
  map <- map_table(c(source$individuals, source$populations, unlist(source$columns)))
  # Pools are merged by a map only once each has its size.
  joins_late <- !source$are_individuals &&
    (is_table || length(c(options$pool_size, source$pool_copies)) > 0)
  samples <- if (is_table) {
    place_rows(source, settings$levels, map, options, call)
  } else {
    place_samples(source, if (!joins_late) map, settings$levels, call)
  }
  restratify(count_source(source, samples, options, call), strata, if (joins_late) map, call)
}

# The strata of each sample, as sample_strata() gives them.
place_samples <- function(source, map, levels, call) {
  own <- list(region = source$regions, population = source$populations)
  own <- own[lengths(own) > 0]
  if (!is.null(map)) {
    return(sample_strata(own, source$individuals, levels, map, call))
  }
  if (!length(own)) {
    abort_fstbayes(c(
      "The file does not say which population each individual is from.",
      i = "Give {.arg populations}, a map of {list_names(source$individuals, 3)} to their strata."
    ), call = call)
  }
  sample_strata(own, source$individuals, names(own), NULL, call)
}

# The strata of a table's samples, as sample_strata() gives them, with the headings `used`.
# A table of counts gets its own strata here, and the map is joined to the counts.
place_rows <- function(source, levels, map, options, call) {
  own <- source$columns %||% list()
  if (source$are_individuals && !is.null(map)) {
    return(sample_strata(own, source$individuals, levels, map, call))
  }
  if (length(source$populations)) {
    name <- level_of_headings(if (is.null(map)) levels, call)
    return(list(strata = plain_table(rlang::set_names(list(source$populations), name))))
  }
  named <- match_names(as.character(levels), as.character(names(own)))
  chosen <- if (length(levels) && (is.null(map) || !anyNA(named))) {
    rlang::set_names(find_names(levels, names(own), "strata", call), levels)
  } else {
    guess_levels(own, named[!is.na(named)], source$are_individuals, options$ignore, call)
  }
  strata <- plain_table(rlang::set_names(own[chosen], names(chosen)))
  check_labelled(strata, source$rows, call)
  check_level_order(strata, call)
  others <- setdiff(seq_along(own), chosen)
  # Rows of counts are pooled over whatever else tells them apart.
  places <- if (source$are_individuals) {
    others[is_level_heading(names(own)[others])]
  } else {
    others[!is_heading(names(own)[others], c("note", "size"))]
  }
  check_poolable(own, places, chosen, number_combinations(strata)$code, call)
  unused <- if (source$are_individuals && is.null(options$columns)) names(own)[others]
  list(
    strata = strata, used = names(own)[chosen],
    set_aside = set_aside_rows("column", as.character(unused), "neither a stratum nor a locus")
  )
}

# `samples` is what sample_strata() gives.
count_source <- function(source, samples, options, call) {
  placed <- which(is_placed(samples))
  populations <- populations_of(take_rows(samples$strata, placed))
  x <- migrate_counts(structure(class = "allele_counts", list(
    format = 1L, strata = populations$strata, loci = NULL, alleles = NULL, counts = NULL,
    genotypes = NULL, pool_size = NULL, ploidy = options$ploidy %||% 2L,
    keep_unseen = isTRUE(options$keep_unseen), set_aside = NULL
  )))
  columns <- lapply(c(source$columns, samples$mapped), `[`, placed)
  facts <- columns[!names(columns) %in% samples$used]
  x <- with_samples(x, source, facts, placed, populations$code)
  keep <- options$keep_genotypes
  counted <- source$count(list(
    assignment = replace(integer(nrow(samples$strata)), placed, populations$code),
    populations = nrow(x$strata), keep_unseen = x$keep_unseen,
    sexes = sexes_of(columns, options, call),
    sex_chromosomes = name_value_pairs(options$sex_chromosomes),
    most_bytes = if (is.null(keep)) max_kept_bytes else if (keep) Inf else 0
  ))
  check_counted(counted, options, call)
  x$set_aside <- rbind(
    samples$set_aside, plain_table(counted$set_aside),
    set_aside_rows("column", as.character(source$unused), "neither a stratum nor a locus")
  )
  loci <- counted[c("locus", "sizes", "chromosome", "position", "tag", "dominant")]
  names(loci)[2] <- "alleles"
  x$loci <- list2DF(loci[lengths(loci) > 0])
  x$alleles <- counted$alleles
  x["pool_size"] <- list(
    pool_copies(options$pool_size, x$strata, x$ploidy, any(is_dominant(x)), call) %||%
      stated_pools(source$pool_copies[placed], populations$code, call)
  )
  # The order of a table's rows of counts means nothing.
  in_rows <- length(source$rows) && !source$are_individuals
  ends <- if (in_rows) x$loci$locus[c(1, nrow(x$loci))] else counted$ends
  x$source <- c(
    source$layout,
    `Loci from` = paste(list_names(ends[1]), "to", list_names(ends[2])),
    Chromosomes = if (length(counted$sex_chromosomes)) toString(unique(counted$sex_chromosomes))
  )
  x <- with_tables(x, counted$tables, call)
  if (!source$are_individuals) {
    check_copies(x, colSums(x$counts), call)
  }
  if (identical(x$ploidy, 1L)) {
    x$loci$dominant <- NULL # a haploid's phenotype is its allele
  }
  x
}

# Adds the individuals, or the facts of the populations, from the `placed` samples of a source.
with_samples <- function(x, source, columns, placed, membership) {
  if (!source$are_individuals) {
    facts <- Filter(is.numeric, typed_columns(columns[!is_level_heading(names(columns))]))
    return(with_columns(x, summarise_columns(facts, membership)))
  }
  names <- individual_names(source$individuals[placed], population_names(x)[membership], placed)
  x <- with_columns(with_individuals(x, list(individual = names), membership), columns)
  with_individuals(x, x$individuals, membership)
}

# A PLINK file's own sexes come before the map's.
sexes_of <- function(columns, options, call) {
  sexes <- unlist(utils::head(columns[tolower(names(columns)) %in% c("sex", "gender")], 1))
  if (length(names(options$sex_chromosomes)) && setequal(stats::na.omit(sexes), 0:1)) {
    abort_fstbayes(c(
      "It is not clear which of the sexes 0 and 1 is male.",
      i = "Write them as {.val male} and {.val female}."
    ), call = call)
  }
  if (length(sexes)) unname(replace(sexes, is.na(sexes), ""))
}

# The gene copies in each population's pool, where the source gives them for each sample.
stated_pools <- function(copies, membership, call) {
  if (length(copies) && !nests_in(membership, copies)) {
    abort_fstbayes("`pool_size` must be the same in all rows of a population.", call = call)
  }
  copies[match(seq_len(max(membership)), membership)]
}

check_counted <- function(counted, options, call) {
  if (!length(counted$ends)) {
    failed <- "failed a filter" %in% counted$set_aside$reason
    cause <- if (failed) "no record that passed its filters" else "no loci"
    abort_fstbayes(paste0("The file holds ", cause, "."), "file", call)
  }
  ploidy <- counted$tables$ploidy
  if (length(options$ploidy) && length(ploidy) && !options$ploidy %in% ploidy) {
    abort_fstbayes("{.arg ploidy} is {options$ploidy}, but the genotypes' ploidy is {ploidy}.",
                   call = call)
  }
  if (is.null(options$pass_only) && counted$failed) {
    inform_assumed(cli::format_inline(
      "{counted$failed} record{?s} failed a filter but {?is/are} kept, unless `pass_only = TRUE`."
    ))
  }
  if (length(names(options$sex_chromosomes))) {
    bare <- function(names) sub("^chr", "", tolower(unique(names)))
    absent <- setdiff(bare(options$sex_chromosomes), bare(counted$chromosome))
    if (length(absent)) {
      warn_fstbayes("No locus is on the sex chromosome{?s} {.val {absent}}.", "unmatched")
    }
  }
}
