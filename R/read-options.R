# The arguments of the readers: their checks, and their form for Rust.

# The arguments that each format can use, beside `keep_unseen`.
format_arguments <- local({
  calls <- c("keep_genotypes", "ploidy")
  pools <- c("ploidy", "pool_size")
  variants <- c(calls, "pool_size", "pass_only", "min_depth", "min_quality", "sex_chromosomes")
  columns <- c("missing", "id_column", "population_column", "extra_columns")
  list(
    vcf = variants, bcf = variants,
    plink = c(calls, "sex_chromosomes"), ped = c(calls, "sex_chromosomes", "missing"),
    `012` = c(calls, "sex_chromosomes"), dosages = c(calls, columns),
    dart = c(calls, "sex_chromosomes", "sheet"), stacks = c(calls, "sheet"), fasta = calls,
    genepop = c(calls, "dominant"), fstat = c(calls, "dominant"), arlequin = c(calls, "dominant"),
    baps = c(calls, "dominant"), structure = c(calls, "dominant", "one_row", columns),
    genalex = c(calls, "dominant", "missing", "sheet"),
    frq.strat = "ploidy", bayescan = pools, baypass = pools, poolfstat = pools, treemix = pools,
    sync = c(pools, "min_depth"),
    table = c(calls, "pool_size", "dominant", "missing", "sheet", "sex_chromosomes")
  )
})

table_roles <- c("locus", "allele", "count", "total", "individual")
table_arguments <- c(table_roles, "layout", "columns", "ignore", "digits")
table_layouts <- c("long", "wide", "genotypes", "allele_columns", "dosages")

# The arguments that are not NULL, checked.
given_arguments <- function(..., call) {
  given <- Filter(Negate(is.null), list(...))
  among <- function(...) intersect(c(...), names(given))
  flags <- c("pass_only", "one_row", "id_column", "population_column")
  for (name in among(flags, "keep_unseen", "keep_genotypes")) {
    check_flag(given[[name]], name, call)
  }
  ranges <- list(ploidy = c(1, 100), digits = c(1, 3), extra_columns = c(0, 1000))
  for (name in among(names(ranges))) {
    range <- ranges[[name]]
    given[[name]] <- as.integer(check_number(given[[name]], range[1], range[2], TRUE, name, call))
  }
  for (name in among("min_depth", "min_quality")) {
    check_number(given[[name]], 0, Inf, FALSE, name, call)
  }
  for (name in among("layout")) {
    given$layout <- match_choice(given$layout, table_layouts, name, call)
  }
  require_that <- function(names, holds, wanted) {
    for (name in among(names)) {
      if (!holds(given[[name]])) abort_argument(given[[name]], wanted, name, call)
    }
  }
  require_that("missing", function(x) is.atomic(x) && length(x), "one or more codes")
  require_that(table_roles, rlang::is_string, "the name of a column")
  are_names <- function(x) is.character(x) && !anyNA(x)
  require_that("ignore", are_names, "names")
  require_that("columns", function(x) are_names(x) && length(x), "one or more names")
  require_that(c("encoding", "map_encoding"), rlang::is_string, "the name of an encoding")
  require_that(
    "sex_chromosomes", function(x) isFALSE(x) || (is.atomic(x) && rlang::is_named(x) && !anyNA(x)),
    "FALSE or named chromosomes, such as `c(X = 30, MT = 33)`"
  )
  given
}

# The options as rs_open_files() takes them.
reader_settings <- function(options, strata, map, call) {
  labels <- function(values) if (!is.null(values)) setdiff(as_labels(values), NA)
  settings <- options
  settings$bands <- band_codes(options$dominant, call)
  settings$missing <- labels(options$missing)
  settings$missing_is_complete <- anyNA(options$missing)
  settings$columns <- if (!is.null(options$columns)) as_labels(options$columns)
  settings$ignore <- labels(options$ignore)
  settings$roles <- name_value_pairs(unlist(options[table_roles]))
  settings$levels <- if (!is.null(strata)) as_labels(strata_levels(strata, call))
  settings$mapped <- labels(unlist(map, use.names = FALSE))
  settings
}

# A named vector as one name after each value, which is how Rust takes pairs.
name_value_pairs <- function(values) {
  if (length(names(values))) c(rbind(names(values), as_labels(values))) else character()
}

# The codes of an absent and a present band, or NULL for markers that are not dominant.
band_codes <- function(dominant, call) {
  if (is.null(dominant) || rlang::is_bool(dominant)) {
    return(if (isTRUE(dominant)) c("0", "1"))
  }
  codes <- if (is.atomic(dominant)) as_labels(dominant[phenotype_labels])
  if (length(dominant) != 2 || length(unique(stats::na.omit(codes))) != 2) {
    wanted <- "TRUE, FALSE or two codes such as `c(absent = 1, present = 2)`"
    abort_argument(dominant, wanted, "dominant", call)
  }
  codes
}

# The gene copies in each population's pool, from its individuals.
pool_copies <- function(pool_size, strata, ploidy, individuals_known, call) {
  if (is.null(pool_size)) {
    return(NULL)
  }
  if (individuals_known) {
    abort_fstbayes("{.arg pool_size} applies to reads, not to genotypes or dominant markers.",
                   call = call)
  }
  whole <- is.numeric(pool_size) && all(is.finite(pool_size) & pool_size == round(pool_size))
  if (!whole || any(pool_size < 1) || (is.null(names(pool_size)) && length(pool_size) != 1)) {
    wanted <- "one whole number of individuals, or such numbers named by population"
    abort_argument(pool_size, wanted, "pool_size", call)
  }
  if (!is.null(names(pool_size))) {
    pool_size <- sizes_by_name(pool_size, population_names(list(strata = strata)), call)
  }
  rep_len(as.double(pool_size) * ploidy, nrow(strata))
}

sizes_by_name <- function(pool_size, populations, call) {
  repeated <- names(pool_size)[duplicated(names(pool_size))]
  if (length(repeated)) {
    abort_fstbayes("{.arg pool_size} names {.val {repeated}} twice.", call = call)
  }
  pool_size <- pool_size[match_names(populations, as_labels(names(pool_size)))]
  if (anyNA(pool_size)) {
    abort_fstbayes("{.arg pool_size} lacks {.val {populations[is.na(pool_size)]}}.", call = call)
  }
  pool_size
}

inform_assumed <- function(notes) {
  for (note in unique(notes)) {
    cli::cli_inform("{note}", class = "fstbayes_message_assumed")
  }
}
