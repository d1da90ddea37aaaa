#' F_ST of each locus, and outliers
#'
#' Estimates each locus's \eqn{\theta} at each level, and finds the loci that are more or less
#' differentiated than the rest of the genome allows. Populations along a coast, or from one
#' expansion or refugium, share their drift, and ignoring that makes false outliers and hides true
#' ones. So the scan learns the covariance among the populations from the loci.
#'
#' @section The model:
#' A neutral locus's arcsine-transformed allele frequencies have a multivariate \eqn{t}
#' distribution. Its covariance among populations has the declared hierarchy as its prior, which
#' governs it with a dozen loci and hardly matters with thousands. A `"high"` outlier has at least
#' four times the neutral drift, either along that covariance or regardless of it, and a `"low"` one
#' has at most a fifth. The covariance is learnt from the loci that are held to be neutral, and the
#' share of each kind of outlier from the other loci, so there are no prior odds to choose.
#'
#' Linked loci share their history. They count for as many independent loci as the blocks of
#' [fit_fst()] show them to be worth, and a locus gets no support from the outliers of its own
#' block. That needs positions, tags or `blocks`; without them the loci are taken as independent.
#'
#' The estimate of a locus's \eqn{\theta} is Weir and Cockerham's, shrunk towards that of the
#' neutral loci as far as the locus is likely to be one of them.
#'
#' The scan uses every allele, whatever the fit's model, and draws nothing at random: `seed` matters
#' only to a fit that it has to make. Dominant markers without a stated `inbreeding` are taken at
#' \eqn{f = 0.5}. `vignette("scan")` is a guide, and `vignette("models")` has the details.
#'
#' @section Reading the result:
#' Among the loci with `q_value` below 0.1, a tenth are expected to be neutral. `"high"` loci are
#' candidates for local adaptation or barriers to gene flow, and `"low"` ones for balancing
#' selection. Genotyping faults and unusual mutation rates make outliers too. Loci are tested one at
#' a time, so linked outliers are not independent findings. A pattern that a large share of the loci
#' have, such as an inversion's in a small panel, may be learnt as neutral structure.
#'
#' @inheritParams population_fst
#' @param blocks Optionally, each locus's block of linked loci, as a vector named by locus. The
#'   default is that of a fit, or else comes from the loci's positions.
#' @return A data frame of class `locus_fst` with a row for each locus:
#' * `locus`, and `chromosome` and `position` where the data or the loci's names give them.
#' * `heterozygosity`: of all samples together.
#' * `mean`, `lower`, `upper`: the locus's overall \eqn{F_{ST}}{F_ST}.
#' * `probability` that it is an outlier, the likelier `direction`, and its `q_value`.
#' * With several levels, `theta_<level>`, `lower_<level>` and `upper_<level>`: the mean
#'   \eqn{\theta} of the level's units at the locus.
#' * `populations`: for a high locus with a `q_value` below 0.5, those that make it stand out, the
#'   furthest first.
#' * With diploid genotypes, the locus's `fis`, and `artefact`. That marks a low locus with a
#'   `q_value` below 0.5 and an excess of heterozygotes, which is what two paralogs look like when
#'   they are read as one locus.
#'
#' A locus of one allele has a `q_value` of 1 and no estimates. See [plot.locus_fst()] for the
#' methods.
#' @references
#' Foll M, Gaggiotti O (2008) A genome-scan method to identify selected loci appropriate for both
#' dominant and codominant markers: a Bayesian perspective. *Genetics* 180: 977-993.
#' @seealso [locus_association()]
#' @examples
#' locus_fst(gtrunchier, ~ locality / patch, ess = 100, seed = 1)
#' @export
locus_fst <- function(x, strata = NULL, ..., blocks = NULL, prob = 0.95, seed = NULL,
                      threads = NULL) {
  call <- environment()
  check_prob(prob)
  control <- basic_control(seed, threads, call)
  fit <- fit_for_scan(x, strata, list(...), blocks, seed, control)
  counts <- fit$counts
  found <- await_job(rs_find_outliers(counts, scan_settings(fit, prob, control)), "Scanning", call)

  levels <- colnames(fit$design$hierarchy)
  by_level <- paste0(c("theta_", "lower_", "upper_"), rep(levels, each = 3))
  names(found$thetas) <- c(by_level, "mean", "lower", "upper")
  names <- population_names(counts)
  populations <- rep(NA_character_, nrow(counts$loci))
  populations[found$candidates] <- vapply(found$populations, function(at) toString(names[at]), "")
  columns <- c(
    found["heterozygosity"], found$thetas[c("mean", "lower", "upper")], found["probability"],
    list(direction = c("low", "high")[1L + found$high]), found["q_value"],
    if (length(levels) > 1) found$thetas[by_level], list(populations = populations),
    if (!is.null(counts$genotypes)) found[c("fis", "artefact")]
  )
  new_result(
    plain_table(c(locus_columns(counts), columns)), "locus_fst",
    prob = prob, seed = fit$seed,
    levels = data.frame(level = levels, theta = found$theta),
    covariance = `dimnames<-`(found$covariance, list(names, names))
  )
}

# Stated `blocks` take the place of a fit's own.
fit_for_scan <- function(x, strata, arguments, blocks, seed, control) {
  if (!inherits(x, "fstbayes_fst")) {
    return(as_fst_fit(x, strata, c(arguments, list(blocks = blocks)), control))
  }
  note_unused_seed(seed)
  x$blocks <- blocks %||% x[["blocks"]]
  as_fst_fit(x, strata, arguments, control)
}

# What the core needs of a fit.
scan_settings <- function(fit, prob, control) {
  means <- colMeans(posterior::as_draws_matrix(fit))
  hierarchy <- fit$design$hierarchy
  thetas <- unname(means[paste0("theta[", colnames(hierarchy), "]")])
  # Levels that split the populations alike have no theta of their own.
  thetas[is.na(thetas)] <- means[["theta_II_star"]] / length(thetas)
  inbreeding <- switch(fit$design$inbreeding, estimated = means[["f"]], unknown = 0.5, fit$design$f)
  list(hierarchy = hierarchy, thetas = thetas, inbreeding = inbreeding, prob = prob,
       linkage = linkage_of(fit$counts, fit[["blocks"]], control$call),
       loci = nrow(fit$counts$loci), threads = control$threads)
}

locus_columns <- function(counts) {
  places <- locus_places(counts)[c("chromosome", "position")]
  c(counts$loci["locus"], if (any(places$position > 1, na.rm = TRUE)) places)
}
