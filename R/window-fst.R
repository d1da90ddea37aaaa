#' F_ST along the genome
#'
#' Estimates \eqn{F_{ST}}{F_ST} in sliding windows, among all populations or between two.
#'
#' @details
#' A window's value is a ratio of sums over its loci, the "weighted" estimate of other programs.
#' On each chromosome the windows start at positions 1, 1 + `step`, 1 + 2 `step` and so on, and
#' hold `size` positions. A window without a variable locus has no row. Negative values are kept.
#'
#' `"weir_cockerham"` gives the figures of scikit-allel's `windowed_weir_cockerham_fst()`. The two
#' differ only at a locus that some population lacks altogether, which is used here for the
#' populations that have it. `"hudson"` is the estimator of [pairwise_fst()], with its numerator and
#' denominator averaged over all pairs; with `inbreeding = 0` it is that of scikit-allel and
#' PLINK 2.
#'
#' Windows with few loci are noisy, and drift alone makes peaks. The windows describe the genome,
#' and [locus_fst()] tests for outliers.
#'
#' @param x An [allele_counts()] object, or anything that it takes, with the loci's positions. Names
#'   such as `chr1:798993` give them too.
#' @param size The length of a window, in the positions' unit.
#' @param step The distance between the starts of windows.
#' @param strata A formula of the levels, such as `~ region/population`. The units of the innermost
#'   are compared, so `~ region` takes each region as one population.
#' @param populations The names of two or more populations to compare. The default is all.
#' @param statistic `"weir_cockerham"` or `"hudson"`.
#' @param inbreeding An inbreeding coefficient from 0 to 1 to assume. By default genotypes speak
#'   for themselves, and other data get 0.
#' @inheritParams shared_arguments
#' @return A data frame of class `window_fst` with a row for each window: `chromosome`, `start`,
#'   `end`, the number of variable `loci`, and the `estimate`. `plot()` draws them along the
#'   chromosomes, with a line at the genome-wide value.
#' @examples
#' snails <- read_alleles(
#'   system.file("extdata", "snails.vcf", package = "fstbayes"),
#'   system.file("extdata", "snails-map.csv", package = "fstbayes")
#' )
#' windows <- window_fst(snails, size = 500, step = 250)
#' windows
#' plot(windows)
#' @export
window_fst <- function(x, size, step = size, strata = NULL, populations = NULL,
                       statistic = c("weir_cockerham", "hudson"), inbreeding = NULL,
                       threads = NULL) {
  call <- environment()
  if (missing(size)) {
    abort_fstbayes("{.arg size} must give the length of a window, such as 100000 base pairs.")
  }
  check_number(size, 1, 1e15, whole = TRUE)
  check_number(step, 1, 1e15, whole = TRUE)
  statistic <- match_choice(statistic, c("weir_cockerham", "hudson"))
  check_in_memory(x, call)
  counts <- prepare_counts(x, strata)
  if (!is.null(populations)) {
    chosen <- find_names(populations, population_names(counts), "populations", call)
    counts <- prepare_counts(keep_populations(counts, sort(chosen), call))
  }
  check_pair_data(counts, statistic, inbreeding, call)
  places <- locus_places(counts)
  if (all(is.na(places$position))) {
    abort_fstbayes(c(
      "Windows need the positions of the loci, and the data have none.",
      i = "Read a VCF or PLINK file, or name the loci as in {.val chr1:798993}."
    ))
  }
  chromosomes <- unique(places$chromosome)
  chromosomes <- chromosomes[natural_order(chromosomes)]
  settings <- list(
    size = size, step = step, hudson = statistic == "hudson", threads = resolve_threads(threads),
    linkage = list(chromosome = match(places$chromosome, chromosomes), position = places$position)
  )
  compared <- population_names(counts)
  counts$strata <- plain_table(list(population = compared))
  windows <- await_survey(rs_window_estimates, counts, settings, "Windows", call,
                          inbreeding = inbreeding)
  table <- list(
    chromosome = chromosomes[windows$chromosome], start = windows$start,
    end = windows$start + size - 1, loci = windows$loci, estimate = windows$estimate
  )
  new_result(
    plain_table(table), "window_fst",
    statistic = statistic, populations = compared, size = size, step = step,
    overall = windows$overall, unplaced = sum(is.na(places$position))
  )
}

describe_windows <- function(details) {
  compared <- if (length(details$populations) == 2) {
    paste("between", paste(details$populations, collapse = " and "))
  } else {
    paste("among", with_noun(length(details$populations), "population"))
  }
  paste0(
    pair_statistics[[details$statistic]], " ", compared, ", in windows of ",
    format_count(details$size), " at steps of ", format_count(details$step)
  )
}

#' @export
print.window_fst <- function(x, digits = 3, ...) {
  start_print(..., digits = digits)
  details <- details_of(x)
  write_wrapped(describe_windows(details))
  table <- plain_table(x)
  table[c("start", "end")] <- lapply(table[c("start", "end")], format_count)
  print_rows(table, 10, digits)
  write_wrapped(c(
    paste0("All windows together give ", format(details$overall, digits = digits), "."),
    if (isTRUE(mean(x$loci == 1) > 0.5)) {
      "Most windows hold a single locus, so they are as noisy as single loci are."
    },
    if (details$unplaced) {
      paste0("Left out for want of a position: ", with_noun(details$unplaced, "locus"), ".")
    }
  ))
  invisible(x)
}

#' @export
plot.window_fst <- function(x, ...) {
  check_no_dots(...)
  check_has_rows(x)
  details <- details_of(x)
  windows <- plain_table(x)
  names <- unique(windows$chromosome)
  number <- match(windows$chromosome, names)
  lengths <- c(tapply(windows$end, number, max))
  before <- cumsum(lengths) - lengths
  windows$place <- before[number] + (windows$start + windows$end) / 2
  windows$shade <- ifelse(number %% 2 == 1, "blue", "sky")
  along <- if (length(names) == 1) {
    title <- if (nzchar(names)) paste("Position on chromosome", names) else "Position"
    ggplot2::scale_x_continuous(title, labels = format_count)
  } else {
    ggplot2::scale_x_continuous(
      "Chromosome", breaks = unname(before + lengths / 2), labels = shorten_labels(names, 12),
      guide = ggplot2::guide_axis(check.overlap = TRUE), expand = c(0.01, 0)
    )
  }
  ggplot2::ggplot(windows, ggplot2::aes(.data$place, .data$estimate)) +
    ggplot2::geom_point(ggplot2::aes(colour = .data$shade, size = .data$loci), stroke = 0) +
    ggplot2::geom_hline(yintercept = details$overall, colour = plot_colours[["vermilion"]]) +
    ggplot2::scale_colour_manual(values = plot_colours, guide = "none") +
    ggplot2::scale_size_area("Loci", max_size = if (nrow(windows) > 500) 1.8 else 3) +
    along +
    ggplot2::labs(
      y = quote(F[ST]),
      caption = paste0(describe_windows(details), ".\nThe line is the genome-wide value.")
    ) +
    theme_fstbayes() +
    ggplot2::theme(panel.grid.major.x = ggplot2::element_blank())
}
