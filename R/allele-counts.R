#' Allele counts by population and locus
#'
#' Turns a table of counts or genotypes into the one form that every analysis uses. Printing the
#' result shows an audit of what was read and what was set aside. The analyses call this function
#' themselves, so it is needed only to see the audit or to give its other arguments.
#' It also takes [other packages' objects][allele_counts_objects].
#'
#' @section Layouts:
#' The layout is recognised from the headings, in any letter case, and from the cells. Where it
#' could be read in two ways, the error names the argument that settles it. Columns of notes, dates
#' and measurements are not loci. A column that could be a locus, but whose heading or cells are
#' unlike the others', is refused until `ignore` or `columns` says what it is.
#'
#' | `layout` | A row is | Columns, beside the strata |
#' |---|---|---|
#' | `"long"` | an allele in a population | `locus`, `allele`, `count` |
#' | | a locus in a population | `locus`, `count`, `total` |
#' | `"wide"` | a population | counts, headed by locus and allele: `fca8.135` |
#' | | a locus in a population | `locus`, then counts headed by allele |
#' | | an allele | `locus`, `allele`, then counts headed by population |
#' | `"genotypes"` | an individual | one a locus: `"120/124"`, `120124`, `"AG"`, a band's 0 or 1 |
#' | `"allele_columns"` | an individual | one a gene copy: `fca8.1`, `fca8.2` |
#' | `"dosages"` | an individual | one a locus: 0, 1 or 2 copies of an allele |
#'
#' Genotypes may also be listed by `locus`, in any of the last three codings:
#'
#' * with a row for each individual at each locus, and a column `genotype`, or `Allele 1` and
#'   `Allele 2` as fragment-analysis programs export them;
#' * with a row for each gene copy, and a column `allele`;
#' * with a row for each locus and a column for each individual, which `populations` names.
#'
#' Beside a `locus` column, the columns `chromosome`, `position`, `tag`, `dominant` and `pool_size`
#' are read too. In a table of dosages or allele columns, a column `ploidy` gives each
#' individual's.
#'
#' @section Strata:
#' A population is a combination of labels, so populations may be numbered afresh in each region.
#' Finer levels that the formula leaves out are pooled. Populations, loci and alleles are sorted
#' by name, with `"2"` before `"10"`, so the order of the rows never affects a result.
#'
#' To add or replace a level of existing counts, give `populations`: see the examples. Where the
#' genotypes were kept, the map may be of individuals, and the formula may name any column of
#' `x$individuals`, such as `~ sex`.
#'
#' @section Missing data:
#' A locus that was not typed in a population needs no rows. In genotypes, empty cells, `NA`, `?`,
#' `.`, negative numbers and the usual words for a failed call, such as `No Call`, are missing. So
#' are `0`, `N`, `-` and `*`, unless they act as alleles, as in `"0/1"` and `"A/-"`; and `9` among
#' dosages. Any other word among genotypes is refused until `missing` names it. A half-missing
#' genotype gives its one gene copy. Among counts, the same codes and `000` are set aside, but `0`
#' and `N` only beside bases or fragment lengths, and `-` and `*` only beside fragment lengths. The
#' audit lists the codes that were met.
#'
#' @section Limits:
#' Populations times alleles may come to 1,000,000,000, the counts of one locus to 2,147,483,647,
#' and a genotype to 100 gene copies.
#'
#' @param x A data frame or a matrix, or an `allele_counts` object. A result of [fit_fst()] stands
#'   for its counts, without its settings.
#' @param strata A formula of the levels, outermost first, such as `~ region/population`. It may be
#'   left out where the data leave no choice.
#' @param ... Must be empty.
#' @param populations A table, a named vector or a file that gives the strata of individuals or
#'   populations. It is joined by name.
#' @param layout One of the layouts below, if it is not to be recognised.
#' @param locus,allele,count,total,individual The names of these columns, if they are not the usual
#'   ones. `total` is the number of gene copies of which `count` is a part.
#' @param columns The names of the columns of genotypes or of wide counts, if there are others.
#' @param ignore The names of columns that are neither loci nor strata. They stay with the
#'   individuals, as do dates, measurements and notes, which need not be named.
#' @param keep_genotypes Whether to keep each individual's genotypes beside the counts. By default
#'   they are kept up to 1 GB, which is four billion calls of SNPs.
#' @param digits The digits of each allele in genotypes such as `120124`.
#' @param missing Further codes for missing data. With `NA` among them they are the only codes, and
#'   a blank count is zero.
#' @param ploidy The gene copies in an individual. The default is what the genotypes show, or 2.
#' @param pool_size For counts of reads from pooled sequencing, the number of *individuals* in each
#'   pool: one number, or numbers named by population. It is multiplied by `ploidy`.
#' @param dominant Whether the markers are dominant (AFLP, RAPD). Counts are then of individuals
#'   in which a band is `"absent"` (0) or `"present"` (1).
#' @param keep_unseen Whether to keep alleles and loci that are listed but have no copies in any
#'   population. Monomorphic loci are always kept.
#' @return An object of class `allele_counts`, which has [these methods][allele_counts_methods].
#' @examples
#' humans <- allele_counts(hgdp, ~ region / population)
#' humans
#'
#' # Seven regions in place of five, joined by name
#' allele_counts(humans, ~ region7 / population, populations = hgdp_populations)
#'
#' # Genotypes
#' allele_counts(gtrunchier, ~ locality / patch)
#'
#' # Reads from two pools of 25 diploids
#' reads <- data.frame(pool = c("a", "b"), snp1.A = c(61, 20), snp1.G = c(19, 55))
#' allele_counts(reads, ~pool, pool_size = 25)
#' @export
allele_counts <- function(x, strata = NULL, ...) {
  UseMethod("allele_counts")
}

#' @export
allele_counts.default <- function(x, strata = NULL, ...) {
  abort_fstbayes(c(
    "{.arg x} must be a data frame or an object of genetic data, not {describe_value(x)}.",
    i = if (rlang::is_string(x)) "To read a file, use {.fn read_alleles}."
  ), call = environment())
}

#' @rdname allele_counts
#' @export
allele_counts.data.frame <- function(x, strata = NULL, ..., populations = NULL, layout = NULL,
                                     locus = NULL, allele = NULL, count = NULL, total = NULL,
                                     individual = NULL, columns = NULL, digits = NULL,
                                     missing = NULL, ploidy = NULL, pool_size = NULL,
                                     dominant = NULL, keep_unseen = FALSE, ignore = NULL,
                                     keep_genotypes = NULL) {
  call <- environment()
  check_no_dots(...)
  given <- given_arguments(
    layout = layout, locus = locus, allele = allele, count = count, total = total,
    individual = individual, columns = columns, ignore = ignore, digits = digits, missing = missing,
    ploidy = ploidy, pool_size = pool_size, dominant = dominant, keep_unseen = keep_unseen,
    keep_genotypes = keep_genotypes, call = call
  )
  read_source(table_data(x, call), "table", strata, populations, given, 1, call)
}

# A data frame as Rust takes it: columns of text, numbers or factors.
table_data <- function(x, call) {
  columns <- as.list(x)
  nested <- lengths(lapply(columns, dim)) > 1
  if (any(nested)) {
    abort_fstbayes("Column {.field {names(columns)[nested][1]}} must be a vector, not a table.",
                   call = call)
  }
  columns <- lapply(Filter(is.atomic, columns), function(column) {
    if (is.factor(column)) {
      structure(column, levels = as_utf8(levels(column)))
    } else if (is.numeric(column) && !is.object(column)) {
      column
    } else {
      as_utf8(as.character(column))
    }
  })
  list(
    table = unname(columns), headings = as_utf8(rlang::names2(columns)), rows = nrow(x),
    row_names = if (.row_names_info(x) > 0) as_utf8(rownames(x))
  )
}

#' @export
allele_counts.matrix <- function(x, strata = NULL, ...) {
  columns <- lapply(seq_len(ncol(x)), function(column) unname(x[, column]))
  names(columns) <- colnames(x) %||% seq_along(columns)
  rows <- rownames(x) %||% .set_row_names(nrow(x))
  allele_counts(structure(columns, row.names = rows, class = "data.frame"), strata, ...)
}

#' @export
allele_counts.fstbayes_fst <- function(x, strata = NULL, ...) {
  check_in_memory(x, environment())
  allele_counts(x$counts, strata, ...)
}

#' @rdname allele_counts
#' @export
allele_counts.allele_counts <- function(x, strata = NULL, ..., populations = NULL, ploidy = NULL,
                                        pool_size = NULL) {
  call <- environment()
  check_no_dots(...)
  x <- migrate_counts(x)
  ploidy <- given_arguments(ploidy = ploidy, call = call)$ploidy
  if (length(ploidy) && !identical(ploidy, x$ploidy)) {
    if (!is.null(x$genotypes) || (has_calls(x) && !all(is_dominant(x))) ||
          (!is.null(x$pool_size) && is.null(pool_size))) {
      abort_fstbayes("{.arg ploidy} cannot change once genotypes or pools have been counted by it.")
    }
    x$ploidy <- ploidy
    x$loci$dominant <- if (ploidy > 1) x$loci$dominant
  }
  if (!is.null(pool_size)) {
    individuals_known <- length(c(x$genotypes, x$membership)) || any(is_dominant(x)) ||
      is.na(x$ploidy)
    x$pool_size <- pool_copies(pool_size, x$strata, x$ploidy, individuals_known, call)
  }
  restratify(x, strata, populations, call)
}

# What every analysis calls first: the counts at the levels of `strata`, fit to be compared.
# The fields of the class are listed in counts-class.R.
prepare_counts <- function(x, strata = NULL, call = caller_env()) {
  force(x)
  counts <- described_counts(x, strata, call)
  if (nrow(counts$strata) < 2) {
    abort_fstbayes(c(
      "At least two populations are needed.",
      x = "The data have a single population: {.field {rev(names(counts$strata))[1]}} is always
           {.val {population_names(counts)}}."
    ), call = call)
  }
  if (!has_variable_locus(counts)) {
    abort_fstbayes(c(
      "At least one variable locus is needed.",
      x = "Every locus is monomorphic: it has the same single allele in all populations."
    ), call = call)
  }
  counts
}

# The data at the levels of `strata`, however few their populations or variable loci.
described_counts <- function(x, strata, call) {
  check_in_memory(x, call)
  withCallingHandlers(allele_counts(x, strata), fstbayes_error = function(error) {
    error$call <- rlang::error_call(call)
    stop(error)
  })
}
