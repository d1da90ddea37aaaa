#' Genetic diversity of each population
#'
#' The table of sample sizes, observed and expected heterozygosity, \eqn{F_{IS}}{F_IS}, allelic
#' richness and private alleles, by population, higher unit or locus.
#'
#' @section The measures:
#' Each is a mean over the loci at which the population has it, monomorphic ones included. For SNPs
#' the heterozygosities therefore depend on which sites are in the data.
#'
#' * `ho` is the share of heterozygotes. In polyploids it is the chance that two gene copies of an
#'   individual differ.
#' * `he` is the chance that gene copies from two different individuals differ. It is Nei's
#'   unbiased gene diversity with or without inbreeding, and the mean of `Hs` in
#'   `hierfstat::basic.stats()`. It needs two individuals.
#' * `fis` is \eqn{1 - H_O / H_E}, from sums over the loci that have both.
#' * `alleles` is the number seen at the mean locus.
#' * `allelic_richness` is the number expected among `rarefy` gene copies, as in
#'   `hierfstat::allelic.richness()`. A locus with fewer copies is left out for that population.
#' * `private_alleles` counts the alleles seen in no other population, at the loci that another
#'   population has too. It grows with the sample's size. `private_richness` is the number expected
#'   at the mean locus if every sample had `rarefy` copies.
#'
#' The intervals are for the genome-wide values, from the spread over blocks of linked loci. Those
#' of `ho` and `fis` also allow for the spread among individuals, where the genotypes are kept,
#' since partial selfing makes it large.
#'
#' Counts without genotypes give no `ho` or `fis`, and their `he` assumes random mating. For pools,
#' `he` allows for the pool's size, and the richness is that of reads. Dominant markers hide their
#' alleles and are left out. A higher unit is taken as one population, so its `fis` includes the
#' differences among its parts.
#'
#' @param x An [allele_counts()] object, or anything that it takes.
#' @param strata A formula of the levels, outermost first, such as `~ region/population`.
#' @param level The name of the level whose units are described. The default is the innermost.
#' @param by `"population"` for a row for each unit, `"locus"` for one for each locus, or `"both"`
#'   for one for each unit at each locus. A locus's row has the sums of `individuals` and
#'   `private_alleles` and the means of the rest, with `he` and `fis` as in `perloc` of
#'   `hierfstat::basic.stats()`. Only `"population"` has intervals.
#' @param rarefy The number of gene copies at which richness is compared. The default is the
#'   smallest sample of at least two copies that any population has at any locus, as in hierfstat.
#'   So that one badly typed locus cannot set it, it is at least half the mean sample of the
#'   smallest population.
#' @param blocks The block of each locus, as a vector named by locus, to replace the blocks that
#'   positions and tags give.
#' @inheritParams shared_arguments
#' @return A data frame of class `population_diversity`. By population it has the strata, the
#'   `individuals` collected, the mean number `typed` at a locus, the measures above, and then
#'   their limits, such as `he_lower` and `he_upper`. `plot()` draws the measures.
#' @examples
#' diversity <- population_diversity(gtrunchier, ~ locality / patch, level = "locality")
#' diversity
#' plot(diversity)
#' population_diversity(gtrunchier, ~ locality / patch, by = "locus")
#' @export
population_diversity <- function(x, strata = NULL, level = NULL,
                                 by = c("population", "locus", "both"), rarefy = NULL,
                                 blocks = NULL, prob = 0.95, threads = NULL) {
  call <- environment()
  by <- match_choice(by, c("population", "locus", "both"))
  check_prob(prob)
  if (!is.null(rarefy)) {
    check_number(rarefy, 2, .Machine$integer.max, whole = TRUE)
  }
  if (by != "population" && (!is.null(blocks) || !missing(prob))) {
    abort_fstbayes("{.arg blocks} and {.arg prob} apply only to {.code by = \"population\"}.")
  }
  counts <- pooled_at(described_counts(x, strata, call), level, call)
  if (all(is_dominant(counts))) {
    abort_fstbayes(c(
      "Diversity needs allele frequencies, which dominant markers hide.",
      i = "Read the data with {.code ploidy = 1} for the diversity of the bands themselves."
    ))
  }
  settings <- list(rarefy = rarefy, threads = resolve_threads(threads))
  if (by == "population") {
    settings <- c(settings, list(prob = prob, linkage = linkage_of(counts, blocks, call)))
    found <- await_survey(rs_population_diversity, counts, settings, "Diversity", call, TRUE)
    table <- diversity_by_population(counts, found)
  } else {
    settings$apart <- by == "both"
    found <- await_survey(rs_locus_diversity, counts, settings, "Diversity", call)
    table <- diversity_by_locus(counts, found$terms, settings$apart)
  }
  if (all(is.na(table$allelic_richness)) && !is.null(rarefy)) {
    abort_fstbayes("{.arg rarefy} is {format_count(rarefy)}, and no sample has so many copies.")
  }
  new_result(
    table, "population_diversity",
    by = by, prob = prob, levels = names(counts$strata), rarefy = found$terms$rarefied_to,
    dominant = sum(is_dominant(counts)), haploid = counts$ploidy %in% 1,
    pooled = !is.null(counts$pool_size)
  )
}

diversity_columns <- function(terms) {
  c(
    terms$estimates[c("ho", "he", "fis")], terms["alleles"], terms$estimates["allelic_richness"],
    terms["private_alleles"], terms$estimates["private_richness"]
  )
}

diversity_by_population <- function(counts, found) {
  typed <- found$terms$typed / found$terms$typed_loci
  individuals <- population_sizes(counts) %||% found$most_typed
  if (!is.null(counts$pool_size)) {
    typed <- individuals <- counts$pool_size / counts$ploidy
  }
  limits <- c(rbind(found$lower, found$upper))
  names(limits) <- paste0(rep(names(found$lower), each = 2), c("_lower", "_upper"))
  sizes <- list(individuals = individuals, typed = typed)
  beside_strata(counts$strata, c(sizes, diversity_columns(found$terms), limits))
}

diversity_by_locus <- function(counts, terms, apart) {
  populations <- if (apart) nrow(counts$strata) else 1
  columns <- c(
    list(
      locus = rep(counts$loci$locus, each = populations),
      individuals = if (is.null(counts$pool_size)) terms$typed else NA * terms$typed
    ),
    diversity_columns(terms)
  )
  strata <- if (apart) lapply(counts$strata, rep, nrow(counts$loci)) else list()
  take_rows(beside_strata(strata, columns), rep(!is_dominant(counts), each = populations))
}

#' @export
print.population_diversity <- function(x, digits = 3, ...) {
  start_print(..., digits = digits)
  details <- details_of(x)
  level <- details$levels[length(details$levels)]
  write_wrapped(paste(
    "Genetic diversity by", switch(details$by, population = level, locus = "locus",
                                   both = paste(level, "and locus"))
  ))
  genotyped <- !all(is.na(x$ho))
  hidden <- c(
    grep("_(lower|upper)$", names(x), value = TRUE), "typed", "alleles", "private_richness",
    if (!genotyped) c("ho", "fis")
  )
  table <- plain_table(x)[!names(x) %in% setdiff(hidden, details$levels)]
  for (column in intersect(c("ho", "he", "fis", "allelic_richness"), names(table))) {
    table[[column]] <- round(table[[column]], digits)
  }
  print_rows(table, 60, digits + 3)
  write_wrapped(c(
    paste0(
      "Richness is rarefied to ", details$rarefy, if (details$pooled) " reads" else " gene copies",
      if (details$rarefy < 4) ", which is too few to add much to `he`; see `rarefy`", "."
    ),
    if (!genotyped && !details$haploid) "ho and fis need genotypes, which these data lack.",
    if (details$dominant) {
      paste0("Left out as dominant: ", with_noun(details$dominant, "locus"), ".")
    },
    if (details$by == "population") {
      paste0("as.data.frame() has the ", 100 * details$prob, "% intervals, and plot() draws them.")
    }
  ))
  invisible(x)
}

#' @export
plot.population_diversity <- function(x, ...) {
  check_no_dots(...)
  check_has_rows(x)
  details <- details_of(x)
  titles <- c(ho = "H[O]", he = "H[E]", fis = "F[IS]", allelic_richness = "'Allelic richness'")
  titles <- titles[vapply(names(titles), function(measure) !all(is.na(x[[measure]])), NA)]
  long <- function(suffix) unlist(plain_table(x)[paste0(names(titles), suffix)], use.names = FALSE)
  points <- data.frame(measure = factor(rep(titles, each = nrow(x)), titles), value = long(""))
  facets <- function(...) ggplot2::facet_wrap("measure", labeller = ggplot2::label_parsed, ...)
  if (details$by != "population") {
    return(
      ggplot2::ggplot(points, ggplot2::aes(.data$value)) +
        ggplot2::geom_histogram(bins = 30, fill = plot_colours[["blue"]], na.rm = TRUE) +
        facets(scales = "free") +
        ggplot2::labs(x = NULL, y = if (details$by == "locus") "Loci" else "Samples at a locus") +
        theme_fstbayes()
    )
  }
  strata <- plain_table(x)[seq_along(details$levels)]
  names <- unit_names(list(strata = strata), ncol(strata))
  points[c("lower", "upper")] <- list(long("_lower"), long("_upper"))
  points$unit <- factor(names, rev(names))
  points$group <- if (ncol(strata) > 1) factor(strata[[1]], unique(strata[[1]])) else factor("")
  ggplot2::ggplot(points, ggplot2::aes(.data$value, .data$unit, colour = .data$group)) +
    ggplot2::geom_linerange(ggplot2::aes(xmin = .data$lower, xmax = .data$upper), na.rm = TRUE) +
    ggplot2::geom_point(size = 1.5, na.rm = TRUE) +
    facets(scales = "free_x", nrow = 1) +
    ggplot2::scale_colour_manual(
      details$levels[1], values = discrete_colours(nlevels(points$group)), labels = shorten_labels,
      guide = if (nlevels(points$group) %in% 2:20) "legend" else "none"
    ) +
    ggplot2::scale_x_continuous(n.breaks = 4) +
    ggplot2::scale_y_discrete(labels = if (length(names) <= 120) shorten_labels) +
    ggplot2::labs(x = paste0("Estimate and ", 100 * details$prob, "% interval"), y = NULL) +
    theme_fstbayes() +
    ggplot2::theme(axis.text.y = ggplot2::element_text(size = label_size(length(names))))
}

# The `he` of each population or of each locus, for the summary of the data.
unbiased_diversity <- function(counts, by) {
  settings <- list(apart = FALSE, prob = 0.95, threads = 1,
                   linkage = list(blocks = rep(1L, nrow(counts$loci))))
  start <- if (by == "locus") rs_locus_diversity else rs_population_diversity
  await_survey(start, counts, settings, "Diversity", caller_env())$terms$estimates$he
}
