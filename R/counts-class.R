# The data class. `allele_counts` is a plain list:
#
# format       2L
# strata       data frame of text, one row a population, outermost level first
# loci         data frame: `locus`, `alleles` (how many), and perhaps `chromosome`, `position`,
#              `tag` (shared by loci that were sequenced together) and `dominant` (there only if
#              some locus is)
# alleles      labels, grouped by locus; at a dominant locus "absent" and "present"
# counts       integer matrix, populations x alleles
# genotypes    NULL, or a list: `homozygotes` and `unpaired` (or NULL), shaped as the counts, and
#              `heterozygotes` at loci of more than two alleles, a data frame of `first` <
#              `second` (columns of the counts), `population` (a row) and `individuals`, sorted
# pool_size    NULL, or the gene copies in each population's pool; counts are then reads
# ploidy       a whole number, or NA where it is mixed
# keep_unseen  whether alleles and loci without any copy are kept
# set_aside    the audit: a data frame of `what`, `name` and `reason`
#
# Format 2 added these, each of which may be NULL:
#
# individuals       data frame in the source's order: `individual`, the strata, any other columns
# membership        each individual's row of `strata`
# calls             the packed genotypes: `bits` and `copies`, as core/src/counts/calls.rs has them
# population_facts  where there are no individuals, a data frame of the populations' other columns
# source            the audit's lines on how the source was read, named by their headings

max_count_cells <- 1e9
phenotype_labels <- c("absent", "present")

# Builds the class from pieces in any order. Populations, loci and alleles are put in natural
# order, and those without data are set aside. `ploidy` may list every ploidy that was seen.
new_allele_counts <- function(strata, loci, alleles, counts, genotypes = NULL, pool_size = NULL,
                              ploidy = 2L, set_aside = NULL, keep_unseen = FALSE,
                              call = caller_env()) {
  loci <- as.list(loci)
  loci$locus <- as_labels(loci$locus)
  loci$alleles <- as.integer(loci$alleles)
  loci$chromosome <- if (!all(is.na(loci$chromosome))) as_labels(loci$chromosome)
  loci$position <- if (!all(is.na(loci$position))) as.double(loci$position)
  fields <- intersect(c("locus", "alleles", "chromosome", "position", "tag", "dominant"),
                      names(loci))
  ploidy <- unique(as.integer(ploidy))
  if (identical(ploidy, 1L)) {
    fields <- setdiff(fields, "dominant") # a haploid's phenotype is its allele
  }
  x <- list(
    format = 1L,
    strata = plain_table(lapply(strata, as_labels)),
    loci = plain_table(loci[fields]),
    alleles = as_labels(alleles),
    counts = as_count_matrix(counts),
    genotypes = if (!is.null(genotypes)) as_tallies(genotypes),
    pool_size = if (!is.null(pool_size)) rep_len(as.double(pool_size), nrow(counts)),
    ploidy = if (length(ploidy) == 1) ploidy else NA_integer_,
    keep_unseen = keep_unseen,
    set_aside = rbind(set_aside_rows(), set_aside)
  )
  x <- migrate_counts(structure(x, class = "allele_counts"))
  check_pieces(x, call)
  tidy_counts(x, call = call)
}

# Counts of any released format as those of the present one. Format 1 kept no individuals.
migrate_counts <- function(x, call = caller_env()) {
  if (identical(x[["format"]], 1L)) {
    x$format <- 2L
    x[c("individuals", "membership", "calls", "population_facts", "source")] <- list(NULL)
  }
  if (!identical(x[["format"]], 2L)) {
    abort_fstbayes("These counts were saved by a version of fstbayes that this one cannot read.",
                   call = call)
  }
  x
}

# Sets the table of individuals, whose strata are those of their `membership`.
with_individuals <- function(x, individuals, membership) {
  strata <- take_rows(x$strata, membership)
  columns <- c(as.list(individuals)[1], strata, as.list(individuals)[-1])
  x$individuals <- plain_table(columns[!duplicated(names(columns))])
  x$membership <- membership
  x
}

# Rows of the audit. `what` is a singular noun, such as "locus" or "individual".
set_aside_rows <- function(what = character(), name = character(), reason = character()) {
  rows <- length(name)
  plain_table(list(what = rep_len(what, rows), name = name, reason = rep_len(reason, rows)))
}

as_count_matrix <- function(counts) {
  if (!is.integer(counts)) {
    counts <- suppressWarnings(array(as.integer(counts), dim(counts)))
  }
  if (!is.null(dimnames(counts))) {
    dimnames(counts) <- NULL
  }
  counts
}

as_tallies <- function(genotypes) {
  fields <- rlang::set_names(c("first", "second", "population", "individuals"))
  pairs <- lapply(fields, function(field) as.integer(genotypes$heterozygotes[[field]]))
  list(
    homozygotes = as_count_matrix(genotypes$homozygotes),
    unpaired = if (!is.null(genotypes$unpaired)) as_count_matrix(genotypes$unpaired),
    heterozygotes = plain_table(pairs)
  )
}

check_table_size <- function(populations, alleles, call) {
  if (as.double(populations) * alleles > max_count_cells) {
    abort_fstbayes(c(
      "The table of counts may have at most {format_count(max_count_cells)} cells.",
      x = "{format_count(populations)} populations by {format_count(alleles)} alleles is more."
    ), "limit", call)
  }
}

check_pieces <- function(x, call) {
  shape <- c(nrow(x$strata), length(x$alleles))
  if (!identical(dim(x$counts), shape) || sum(x$loci$alleles) != shape[2]) {
    abort_fstbayes("The counts do not match their populations and alleles.", "internal", call)
  }
  if (anyNA(x$strata, recursive = TRUE) || anyNA(x$loci$locus) || anyNA(x$alleles)) {
    abort_fstbayes("Every population, locus and allele must have a label.", call = call)
  }
  refuse_repeat <- function(what, name) {
    abort_fstbayes(c("Each {what} must have its own name.", x = "{.val {name}} is repeated."),
                   call = call)
  }
  repeated <- anyDuplicated(x$loci$locus)
  if (repeated) {
    refuse_repeat("locus", x$loci$locus[repeated])
  }
  repeated <- anyDuplicated(x$strata)
  if (repeated) {
    refuse_repeat("population", paste(x$strata[repeated, ], collapse = "/"))
  }
}

# The locus of each column of the counts.
locus_of_alleles <- function(x) {
  rep.int(seq_len(nrow(x$loci)), x$loci$alleles)
}

is_dominant <- function(x) {
  x$loci[["dominant"]] %||% logical(nrow(x$loci))
}

# Sums the columns of each locus in a table shaped as the counts, giving populations x loci.
sum_by_locus <- function(table, alleles) {
  from_rust(rs_sum_by_locus(list(counts = table, loci = list(alleles = alleles))))
}

# Whether each locus shows more than one allele.
is_variable <- function(x) {
  tabulate(locus_of_alleles(x)[colSums(x$counts) > 0], nrow(x$loci)) > 1
}

# As any(is_variable(x)), but with no pass over a genome if its first loci tell.
has_variable_locus <- function(x) {
  sizes <- utils::head(x$loci$alleles, 100)
  seen <- colSums(x$counts[, seq_len(sum(sizes)), drop = FALSE]) > 0
  anyDuplicated(rep.int(seq_along(sizes), sizes)[seen]) > 0 || any(is_variable(x))
}

# Puts everything in natural order and sets aside what has no data.
tidy_counts <- function(x, call) {
  locus <- locus_of_alleles(x)
  copies <- colSums(x$counts)
  loci <- natural_order(x$loci$locus)
  columns <- order(order(loci)[locus], natural_rank(x$alleles), method = "radix")
  populations <- do.call(order, unname(lapply(x$strata, natural_rank)))
  check_copies(x, copies, call)

  wanted <- x$keep_unseen | copies > 0
  typed <- tabulate(locus[wanted], length(loci)) > 0
  kept <- (wanted | (typed & is_dominant(x))[locus])[columns]
  unseen <- columns[!kept & typed[locus[columns]]]
  x$set_aside <- rbind(
    x$set_aside,
    set_aside_rows("locus", x$loci$locus[loci[!typed[loci]]], "no data"),
    set_aside_rows("allele", allele_names(x$loci$locus[locus[unseen]], x$alleles[unseen]),
                   "no copies in any population")
  )
  sampled <- (rowSums(x$counts) > 0)[populations]
  x <- set_aside_populations(x, populations[!sampled])
  select_counts(x, populations[sampled], columns[kept])
}

set_aside_populations <- function(x, populations) {
  if (length(populations)) {
    empty <- population_names(x)[populations]
    warn_fstbayes("Population{?s} {.val {empty}} {?has/have} no data and {?is/are} set aside.",
                  "set_aside")
    x$set_aside <- rbind(x$set_aside, set_aside_rows("population", empty, "no data"))
  }
  x
}

check_any_copies <- function(any, call) {
  if (!any) {
    abort_fstbayes("The data hold no gene copies: every count is zero or missing.", call = call)
  }
}

allele_names <- function(locus, allele) {
  paste(locus, allele, sep = ": ")
}

# With a locus's total within R's integers, no pooling of populations or alleles can overflow.
check_copies <- function(x, copies, call) {
  check_any_copies(anyNA(copies) || any(copies > 0), call)
  largest <- .Machine$integer.max
  if (anyNA(copies) || sum(copies) > largest) {
    totals <- rowsum(copies, locus_of_alleles(x))
    over <- as.integer(rownames(totals)[is.na(totals) | totals > largest])
    if (length(over)) {
      abort_fstbayes(c(
        "The counts of a locus may add up to at most {format_count(largest)}.",
        x = "Locus {.val {x$loci$locus[over[1]]}} has more."
      ), "limit", call)
    }
  }
}

# Keeps the given rows and columns of the counts, in that order. `columns` is grouped by locus.
# The genotypes stay only if the populations are merely reordered.
select_counts <- function(x, populations, columns) {
  whole <- identical(populations, seq_len(nrow(x$counts))) &&
    identical(columns, seq_len(ncol(x$counts)))
  if (length(populations) < nrow(x$counts) || !identical(columns, seq_len(ncol(x$counts)))) {
    x["calls"] <- list(NULL)
  }
  select <- function(table) if (whole) table else table[populations, columns, drop = FALSE]
  runs <- rle(locus_of_alleles(x)[columns])
  x$strata <- take_rows(x$strata, populations)
  x$loci <- take_rows(x$loci, runs$values)
  x$loci$alleles <- runs$lengths
  x$loci$dominant <- if (any(is_dominant(x))) x$loci$dominant
  x["pool_size"] <- list(x$pool_size[populations])
  if (length(x[["population_facts"]])) {
    x$population_facts <- take_rows(x$population_facts, populations)
  }
  if (length(x[["membership"]])) {
    kept <- x$membership %in% populations
    x <- with_individuals(x, take_rows(x$individuals, kept), match(x$membership[kept], populations))
  }
  if (!is.null(x$genotypes)) {
    unpaired <- select(x$genotypes$unpaired)
    pairs <- x$genotypes$heterozygotes
    if (!whole) {
      new_column <- rep(NA_integer_, ncol(x$counts))
      new_column[columns] <- replace(seq_along(columns), rep(runs$lengths <= 2, runs$lengths), NA)
      pairs <- tally_heterozygotes(
        new_column[pairs$first], new_column[pairs$second], match(pairs$population, populations),
        pairs$individuals
      )
    }
    x$genotypes <- list(
      homozygotes = select(x$genotypes$homozygotes),
      unpaired = if (max(unpaired, 0L) > 0) unpaired, heterozygotes = pairs
    )
  }
  x$alleles <- x$alleles[columns]
  x$counts <- select(x$counts)
  x
}

# One sorted row for each pair of alleles in each population. Rows with an NA are left out.
tally_heterozygotes <- function(first, second, population, individuals) {
  pairs <- list(first = pmin(first, second), second = pmax(first, second), population = population)
  rows <- do.call(order, c(unname(pairs), na.last = NA, method = "radix"))
  pairs <- take_rows(pairs, rows)
  last <- cumsum(rle(data.table::rleidv(pairs))$lengths)
  pairs <- take_rows(pairs, last)
  pairs$individuals <- as.integer(diff(c(0, cumsum(as.double(individuals[rows]))[last])))
  pairs
}
