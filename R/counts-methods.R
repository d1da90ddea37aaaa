#' Inspect and subset allele counts
#'
#' `print()` gives an audit of the data, `summary()` and `plot()` the samples in detail, and
#' `as.data.frame()` the long form. `x[populations, loci]` and `subset()` keep part of the data.
#' Where the source has individuals, `x$individuals` lists them with their strata and the map's
#' other columns, and [write_alleles()] hands their genotypes on.
#'
#' @details
#' Counts do not record how many individuals were collected, so a population's sample size is taken
#' to be the largest that it has at any locus, and the missing share is measured against that. For
#' pooled reads the missing share is that of loci without a read.
#'
#' Alleles and loci that a subset leaves without copies are set aside, unless the counts were made
#' with `keep_unseen = TRUE`. The full list of what was set aside is `x$set_aside`.
#'
#' @param x,object An [allele_counts()] object.
#' @param i,j,populations,loci The populations and the loci to keep, by name, by position or as
#'   `TRUE` and `FALSE`. In `subset()` they may be conditions on the strata and on the loci's
#'   `locus`, `alleles`, `chromosome` and `position`.
#' @param individuals The individuals to keep: names, positions, or a condition on the columns of
#'   `x$individuals`. The counts are then tallied afresh, which needs the genotypes.
#' @param by Whether to summarise each population or each locus.
#' @param zeros Whether to list counts of zero.
#' @param row.names,optional,... Not used.
#' @return `summary()` gives a data frame of the strata or the loci, with `sample_size` (gene
#'   copies; for pools, mean reads), the share `missing`, and Nei's unbiased `gene_diversity`, the
#'   `he` of [population_diversity()], as a mean over the codominant loci or over the populations.
#'
#'   `as.data.frame()` gives the strata, `locus`, `allele` and `count`, and where they apply
#'   `dominant` and `pool_size`. Genotypes are not part of the long form.
#' @examples
#' humans <- allele_counts(hgdp, ~ region / population)
#' humans[c("Yoruba", "Han", "French"), 1:20]
#' africans <- subset(humans, region == "Africa", alleles <= 10)
#' summary(africans)
#' head(as.data.frame(africans))
#' plot(africans)
#' @name allele_counts_methods
NULL

# Gene copies (or reads) as populations x loci, and how many there would be with none missing.
sample_sizes <- function(x) {
  sizes <- sum_by_locus(x$counts, x$loci$alleles)
  dominant <- is_dominant(x)
  if (any(dominant)) {
    sizes[, dominant] <- sizes[, dominant] * max(x$ploidy, 2, na.rm = TRUE)
  }
  pooled <- !is.null(x$pool_size)
  largest <- unlist(lapply(seq_len(nrow(sizes)), function(row) max(sizes[row, ])))
  list(
    sizes = sizes, typical = if (pooled) rowMeans(sizes) else largest,
    present = if (pooled) sizes > 0 else sizes,
    complete = if (pooled) rep(1, nrow(sizes)) else largest
  )
}

#' @rdname allele_counts_methods
#' @export
print.allele_counts <- function(x, ...) {
  start_print(...)
  x <- migrate_counts(x)
  samples <- sample_sizes(x)
  untyped <- if (min(samples$sizes) == 0) sum(samples$sizes == 0) else 0
  units <- apply(hierarchy_of(x), 2, max)
  missing <- 1 - sum(rowMeans(samples$present)) / sum(samples$complete)
  lines <- c(
    x$source,
    Data = describe_data(x),
    Individuals = describe_individuals(x),
    Strata = paste0(names(units), " (", format_count(units), ")", collapse = " / "),
    Populations = some_names(population_names(x)),
    Loci = paste0(
      format_span(x$loci$alleles), " alleles each; ", format_count(sum(!is_variable(x))),
      " monomorphic", if (length(x$loci[["position"]])) "; positions known",
      if (length(x$loci[["tag"]])) paste(";", with_noun(count_units(x$loci$tag), "tag"))
    ),
    `Sample size` = paste(
      format_span(round(samples$typical)),
      if (length(x$pool_size)) "reads a locus in a pool" else "gene copies a population"
    ),
    Missing = paste0(
      format(100 * missing, digits = 2, scientific = FALSE), "%",
      if (untyped) paste0("; a locus is untyped in a population in ", with_noun(untyped, "case"))
    ),
    rlang::set_names(describe_set_aside(x$set_aside), "Set aside"),
    rlang::set_names(grave_problems(x), "Problem"),
    rlang::set_names(describe_flat_levels(units), "Note")
  )
  cat(
    "Allele counts: ", with_noun(nrow(x$strata), "population"), ", ",
    with_noun(nrow(x$loci), "locus"), ", ", with_noun(length(x$alleles), "allele"), "\n",
    sep = ""
  )
  headings <- format(replace(names(lines), duplicated(names(lines)), ""), width = 12)
  for (line in seq_along(lines)) {
    wrapped <- strwrap(lines[[line]], max(getOption("width") - 14, 20))
    writeLines(paste(format(c(headings[line], character(length(wrapped) - 1))), wrapped))
  }
  invisible(x)
}

describe_data <- function(x) {
  ploidy <- c("haploid", "diploid", "triploid", "tetraploid")[x$ploidy]
  if (is.na(ploidy)) {
    ploidy <- if (is.na(x$ploidy)) "mixed ploidy" else paste("ploidy", x$ploidy)
  }
  dominant <- is_dominant(x)
  codominant <- if (length(x$pool_size)) {
    paste0(
      "reads from pools of ", format_span(x$pool_size / x$ploidy), " individuals (",
      format_span(x$pool_size), " gene copies)"
    )
  } else if (length(x$genotypes)) {
    "genotypes"
  } else {
    "gene copies without genotypes"
  }
  kinds <- c(
    if (!all(dominant)) codominant,
    if (any(dominant)) paste("dominant markers at", with_noun(sum(dominant), "locus"))
  )
  paste0(paste(kinds, collapse = " and "), "; ", ploidy)
}

describe_individuals <- function(x) {
  if (length(x$individuals)) {
    others <- setdiff(names(x$individuals)[-1], names(x$strata))
    paste0(
      format_count(nrow(x$individuals)), "; genotypes ", if (has_calls(x)) "kept" else "not kept",
      if (length(others)) paste("; with", some_names(others, 8))
    )
  }
}

describe_set_aside <- function(rows) {
  if (!nrow(rows)) {
    return("nothing")
  }
  groups <- split(seq_len(nrow(rows)), number_combinations(rows[c("what", "reason")])$code)
  vapply(groups, function(group) {
    if (rows$what[group[1]] == "group of calls") {
      return(paste0(toString(rows$name[group]), " (", rows$reason[group[1]], ")"))
    }
    paste0(
      with_noun(length(group), rows$what[group[1]]), " (", rows$reason[group[1]], "): ",
      some_names(rows$name[group], 3)
    )
  }, "", USE.NAMES = FALSE)
}

# `units` is the number of units at each level, named by level.
describe_flat_levels <- function(units) {
  levels <- names(units)
  notes <- c(
    paste0("There is one ", levels[1], ", so the data cannot inform that level."),
    paste0("Each ", levels[-length(levels)], " has one ", levels[-1],
           ", so the data cannot tell those levels apart.")
  )
  notes[which(diff(c(1, units)) == 0)]
}

#' @rdname allele_counts_methods
#' @export
summary.allele_counts <- function(object, ..., by = c("population", "locus")) {
  check_no_dots(...)
  by <- match_choice(by, c("population", "locus"))
  object <- migrate_counts(object)
  samples <- sample_sizes(object)
  diversity <- unbiased_diversity(object, by)
  plain_table(if (by == "population") {
    c(object$strata, list(
      sample_size = samples$typical, missing = 1 - rowMeans(samples$present) / samples$complete,
      gene_diversity = diversity
    ))
  } else {
    c(object$loci, list(
      sample_size = colSums(samples$sizes),
      missing = 1 - colSums(samples$present) / sum(samples$complete),
      gene_diversity = diversity
    ))
  })
}

#' @rdname allele_counts_methods
#' @export
plot.allele_counts <- function(x, ...) {
  check_no_dots(...)
  samples <- sample_sizes(x)
  names <- population_names(x)
  typed <- rowMeans(samples$sizes)
  bars <- data.frame(
    population = factor(names, rev(names)), size = c(typed, samples$typical - typed),
    part = factor(rep(c("typed", "missing"), each = length(names)), c("missing", "typed"))
  )
  unit <- if (length(x$pool_size)) "Reads" else "Gene copies"
  ggplot2::ggplot(bars, ggplot2::aes(.data$size, .data$population, fill = .data$part)) +
    ggplot2::geom_col() +
    ggplot2::scale_fill_manual(
      values = c(typed = plot_colours[["blue"]], missing = plot_colours[["orange"]])
    ) +
    ggplot2::scale_y_discrete(labels = if (length(names) <= 120) shorten_labels) +
    ggplot2::labs(x = paste(unit, "at the average locus"), y = NULL, fill = NULL) +
    theme_fstbayes() +
    ggplot2::theme(axis.text.y = ggplot2::element_text(size = label_size(length(names))))
}

#' @rdname allele_counts_methods
#' @export
as.data.frame.allele_counts <- function(x, row.names = NULL, # nolint: object_name_linter.
                                        optional = FALSE, ..., zeros = x$keep_unseen) {
  check_table_dots(...)
  check_flag(zeros)
  table <- t(x$counts)
  cells <- if (zeros) seq_along(table) else which(table > 0L)
  population <- (cells - 1L) %/% nrow(table) + 1L
  allele <- cells - (population - 1L) * nrow(table)
  locus <- locus_of_alleles(x)[allele]
  plain_table(c(
    take_rows(x$strata, population),
    list(locus = x$loci$locus[locus], allele = x$alleles[allele], count = table[cells]),
    if (any(is_dominant(x))) list(dominant = x$loci$dominant[locus]),
    if (length(x$pool_size)) list(pool_size = (x$pool_size / x$ploidy)[population])
  ))
}
