#' Differentiation between pairs of populations
#'
#' Estimates \eqn{F_{ST}}{F_ST}, Jost's \eqn{D} or \eqn{G''_{ST}}{G''_ST} for every pair of
#' populations, or of higher units, with intervals and a test of no difference. Samples from one
#' population give values that scatter around 0, however small or inbred they are.
#'
#' @section The statistics:
#' \eqn{H_B} is the chance that two gene copies differ, one from each unit. \eqn{H_W} is the same
#' for two copies from one unit, averaged over the two units. Each is estimated without bias and
#' averaged over the loci that are typed in both. Negative estimates are kept, since cutting them
#' off would bias a mean or a regression on distance.
#'
#' * `"hudson"` is \eqn{1 - H_W / H_B}, the figure of PLINK 2 but for inbreeding.
#' * `"weir_cockerham"` is \eqn{\theta} of the two samples, as in `hierfstat::pairwise.WCfst()`. It
#'   weights the samples by their sizes.
#' * `"jost_d"` is \eqn{(H_B - H_W) / (1 - H_W)}.
#' * `"gst_hedrick"` is \eqn{G''_{ST}}{G''_ST}, which is \eqn{(1 - H_W / H_B) / (1 - H_W)}.
#'
#' Within a population the two copies come from different individuals, or different genes of a
#' pool, so inbreeding does not inflate the result. PLINK 2's Hudson estimator and the mmod package
#' take the two copies of an individual as independent instead, and `inbreeding = 0` gives their
#' figures: those of `mmod::pairwise_D()` and `mmod::pairwise_Gst_Hedrick()` for diploids whose loci
#' are all typed in both populations. By default \eqn{D} is `Dest` of `hierfstat::basic.stats()`.
#'
#' Within a higher unit the two copies come from different parts, which count equally, so two
#' regions' value is the pairwise form of `theta[region]`. To treat each region as one population
#' instead, give the data with `strata = ~ region`. In Hudson's estimator and in the test, a unit
#' with a single individual or a single part borrows the \eqn{f} or \eqn{\theta} of all the data.
#'
#' @section Intervals and tests:
#' The interval is for the genome-wide value. It takes the samples' squared distance as a scaled
#' \eqn{\chi^2}{chi-squared}, with degrees of freedom from the spread over blocks of linked loci. A
#' filtered SNP panel gives the value of loci that pass its filter.
#'
#' The p-value is the same for every statistic. It comes from an F test of the distance between the
#' samples against the variation among their parts, and allows for inbreeding and linkage. It needs
#' no permutations, so it serves counts and pools too; [test_differentiation()] permutes. The
#' q-value is Benjamini and Hochberg's, over all the pairs. `vignette("models")` has the formulas.
#'
#' @param x Data: an [allele_counts()] object or anything that it takes. A result of [fit_fst()]
#'   stands for its data and its `blocks`.
#' @param strata With data, a formula of the levels, such as `~ region/population`. The name of a
#'   statistic may stand here too, as in `pairwise_fst(x, "jost_d")`.
#' @param level The name of the level whose units are compared. The default is the innermost.
#' @param inbreeding With data, an inbreeding coefficient from 0 to 1 to assume. By default
#'   genotypes speak for themselves, counts get 0, and dominant markers alone get 0.5, with
#'   intervals that span nearly all values.
#' @param seed Not needed, since nothing is drawn at random. Giving one brings a message.
#' @param statistic `"hudson"`, `"weir_cockerham"`, `"jost_d"` or `"gst_hedrick"`.
#' @param blocks The block of each locus, as a vector named by locus, to replace the blocks that
#'   positions and tags give.
#' @inheritParams shared_arguments
#' @return A data frame of class `pairwise_fst` with a row for each pair: `first`, `second`,
#'   `estimate`, `sd`, `lower`, `upper`, the number of `loci` that inform it, `p_value` and
#'   `q_value`. A pair without any locus is `NA`. There may be up to 2,000 units. See
#'   [plot.pairwise_fst()] for the methods.
#' @references
#' Hudson RR, Slatkin M, Maddison WP (1992) Estimation of levels of gene flow from DNA sequence
#' data. *Genetics* 132: 583-589.
#'
#' Weir BS, Cockerham CC (1984) Estimating F-statistics for the analysis of population structure.
#' *Evolution* 38: 1358-1370.
#' @seealso [population_fst()], [window_fst()]
#' @examples
#' pairs <- pairwise_fst(gtrunchier, ~ locality / patch, level = "locality")
#' pairs
#' round(as.matrix(pairs), 2)
#' pairwise_fst(gtrunchier, ~locality, statistic = "jost_d")
#' @export
pairwise_fst <- function(x, strata = NULL, level = NULL, inbreeding = NULL, prob = 0.95,
                         seed = NULL, threads = NULL,
                         statistic = c("hudson", "weir_cockerham", "jost_d", "gst_hedrick"),
                         blocks = NULL) {
  call <- environment()
  if (is.character(strata) && missing(statistic)) {
    statistic <- strata
    strata <- NULL
  }
  statistic <- match_choice(statistic, names(pair_statistics))
  check_prob(prob)
  resolve_seed(seed %||% 0)
  note_unused_seed(seed)
  threads <- resolve_threads(threads)
  check_in_memory(x, call)
  if (inherits(x, "fstbayes_fst")) {
    check_settled(list(strata = strata, inbreeding = inbreeding), call)
    inbreeding <- assumed_inbreeding(x)
    blocks <- blocks %||% x[["blocks"]]
    x <- x$counts
  }
  counts <- prepare_counts(x, strata)
  level <- check_pair_level(level, counts, call)
  check_pair_data(counts, statistic, inbreeding, call)

  unknown <- is.null(inbreeding) && is.null(counts$genotypes) && any(is_dominant(counts))
  settings <- list(
    level = match(level, names(counts$strata)), statistic = statistic, prob = prob,
    unknown = unknown, linkage = linkage_of(counts, blocks, call), threads = threads
  )
  table <- await_survey(rs_compare_pairs, counts, settings, "Comparing pairs", call,
                        inbreeding = inbreeding)

  units <- unit_names(counts, level)
  below <- which(lower.tri(diag(length(units))), arr.ind = TRUE)
  hierarchy <- hierarchy_of(counts)
  nested <- level != colnames(hierarchy)[1]
  new_result(
    plain_table(c(list(first = units[below[, 2]], second = units[below[, 1]]), table)),
    "pairwise_fst",
    statistic = statistic, level = level, units = units, prob = prob,
    inbreeding = if (unknown) "unknown" else "stated",
    outermost = if (nested) unit_names(counts, 1)[hierarchy[!duplicated(hierarchy[, level]), 1]]
  )
}

pair_statistics <- c(
  hudson = "Hudson's F_ST", weir_cockerham = "Weir and Cockerham's F_ST", jost_d = "Jost's D",
  gst_hedrick = "Hedrick's G''_ST"
)

most_paired_units <- 2000

# The inbreeding coefficient that a fit was given for data without genotypes.
assumed_inbreeding <- function(fit) {
  stated <- identical(fit$design$inbreeding, "stated") && is.null(fit$counts$genotypes)
  if (stated && (fit$design$f > 0 || any(is_dominant(fit$counts)))) fit$design$f
}

check_pair_level <- function(level, counts, call) {
  level <- check_level(level, counts, call)
  units <- max(hierarchy_of(counts)[, level])
  if (units < 2) {
    abort_fstbayes("There are no pairs: the data have only one {.field {level}}.", call = call)
  }
  if (units > most_paired_units) {
    abort_fstbayes(c(
      "Pairs can be listed for at most {format_count(most_paired_units)} units.",
      x = "{.field {level}} has {format_count(units)}."
    ), "limit", call)
  }
  level
}

check_pair_data <- function(counts, statistic, inbreeding, call) {
  if (!is.null(inbreeding)) {
    check_number(inbreeding, 0, 1, call = call)
    if (inbreeding > 0 && counts$ploidy %in% 1) {
      abort_fstbayes("{.arg inbreeding} does not apply to haploids.", call = call)
    }
  }
  if (statistic %in% c("jost_d", "gst_hedrick") && any(is_dominant(counts))) {
    abort_fstbayes(c(
      "{pair_statistics[[statistic]]} needs allele frequencies, which dominant markers hide.",
      i = "Use {.val hudson} or {.val weir_cockerham}."
    ), call = call)
  }
}
