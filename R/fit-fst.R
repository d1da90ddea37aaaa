#' Hierarchical Bayesian F-statistics
#'
#' Estimates how differentiated the populations are at each level of their hierarchy, with credible
#' intervals. It gives the field's F-statistics, and the parameters of the hierarchical model of
#' Song, Dey and Holsinger (2006). It needs no tuning: chains run until they have converged.
#'
#' @section The F-statistics:
#' These are the quantities that Weir and Cockerham's estimators target, and **the numbers to
#' compare with other software**. Their posterior comes from the spread of the variance components
#' over independent blocks of loci. It assumes no distribution for the allele frequencies, and does
#' not depend on `model`. Each can be negative.
#'
#' * `fst`: \eqn{F_{ST}}{F_ST}, among all populations.
#' * `fst[<level>]`: among the level's units within their parent; \eqn{F_{CT}}{F_CT} and
#'   \eqn{F_{SC}}{F_SC} for two levels.
#' * `fis`: \eqn{F_{IS}}{F_IS}, from the genotypes of diploids or polyploids.
#'
#' @section The model:
#' Loci are independent. At each locus, a unit of level \eqn{l} draws its allele frequencies from
#' its parent's, \eqn{q}:
#' \deqn{p \sim \mathrm{Dirichlet}(c_l q), \qquad c_l = (1 - \theta_l) / \theta_l, \qquad
#'   \theta_l \sim \mathrm{Uniform}(0, 1),}{p ~ Dirichlet(c_l q), c_l = (1 - theta_l) / theta_l,
#'   theta_l ~ Uniform(0, 1),}
#' and the counts are multinomial. Missing data add nothing. The models differ at the root:
#'
#' * `"dirichlet"` uses all \eqn{A} alleles of a locus, with root frequencies
#'   \eqn{\mathrm{Dirichlet}(c_v / A, \ldots)}{Dirichlet(c_v / A, ...)}. At loci of two alleles, the
#'   root's frequency spectrum is learnt from the data instead. Nothing depends on how the alleles
#'   are named.
#' * `"beta"`, the paper's model, counts one focal allele against the rest, with a root frequency
#'   \eqn{\mathrm{Beta}(c_v \pi, c_v (1 - \pi))}{Beta(c_v pi, c_v (1 - pi))}.
#' * `"reduced"`, the paper's comparison, makes that root frequency uniform.
#'
#' `vignette("models")` gives the details and the algorithms.
#'
#' @section The model's variables:
#' * `theta_II_star`: the overall \eqn{\theta}, \eqn{1 - \prod (1 - \theta_l)}{1 - prod(1 -
#'   theta_l)}. It equals `fst` where the model holds.
#' * `theta[<level>]`: the drift of the level's units from their parent.
#' * `share[<level>]`: the level's part of `theta_II_star`.
#' * `f`: the inbreeding coefficient, from diploid genotypes. Unlike `fis`, it is never negative.
#' * `gst`: Nei's \eqn{G_{ST}}{G_ST} of the sampled populations at the sampled loci.
#'
#' The others depend on the panel's frequency spectrum, and so on how its loci and focal alleles
#' were chosen:
#'
#' * `theta_v`, `pi`: the spread and the mean of the root frequencies over loci.
#' * `theta_I`: the scaled variance of one population's frequency, counting that of the root.
#' * `rho[<level>]`, `rho[total]`: the correlation of two populations that share a unit of the
#'   level, or none.
#' * `theta_II`: the scaled expected variance among the sampled populations.
#' * `theta_III`: the scaled variance of the focal allele's frequency over all loci and populations.
#'
#' A level that the data cannot inform, such as a single region, is `NA`.
#'
#' The likelihood gives rare variants more weight than the F-statistics do, so on real data, and on
#' unfiltered sequences most of all, the two can differ.
#'
#' @section Inbreeding, pools and dominant markers:
#' With diploid genotypes, \eqn{P(aa) = p^2 + f p (1 - p)}, and \eqn{f} is estimated with a uniform
#' prior. For bare counts with a stated `inbreeding`, the likelihood sums over the genotypes that
#' could have given them. Pooled reads are drawn from the `pool_size` gene copies of the data.
#' Dominant markers say almost nothing about \eqn{f}, so unless it is stated the model averages over
#' its prior. The F-statistics then take it as 0, as [weir_cockerham()] does, which makes them too
#' low for a species that selfs.
#'
#' @section Filters and linkage:
#' A filter on allele frequency, or the discovery of SNPs in a few individuals, changes the root's
#' spectrum. The default model learns that spectrum, so it needs no account of the filter.
#'
#' Loci differ in their true \eqn{\theta}, and neighbours are not independent. So the loci are put
#' in blocks that are long enough to be independent, as far as the data show, and all intervals
#' follow the spread over those blocks, with a correction for their number. Few blocks give wide
#' intervals. Places come from the data, or from names such as `chr1:798993`; a locus without one
#' counts as unlinked. `gst` is not widened, because it describes the sampled loci themselves. Nor
#' are the variables of the paper's two models.
#'
#' @param x An [allele_counts()] object, anything that it takes, or [allele_files()].
#' @param strata A formula of the levels, outermost first, such as `~ region/population`. It may be
#'   left out where the data leave no choice.
#' @param model The distribution at the root; see below.
#' @param focal For `"beta"` and `"reduced"`: `"most_frequent"` (the default; ties go by label),
#'   `"second"`, or a vector of alleles named by locus.
#' @param method `"mcmc"` samples every frequency. `"quadrature"` integrates them out at loci of two
#'   alleles, which is far quicker for many SNPs, and takes their likelihood as normal. It checks
#'   both steps, and leaves the loci to the sampler if either could move an estimate by a fifth of
#'   its SD. `"auto"` tries it from about 200 such loci on. The printed result says what was done.
#' @param inbreeding `NULL` to estimate it from diploid genotypes and otherwise take it as 0, or a
#'   number from 0 to 1.
#' @param blocks The block of each locus, as a vector named by locus, where you know which loci are
#'   linked. Blocks are taken as independent.
#' @param robust `FALSE` gives the model's plain posterior, without wider intervals. The
#'   F-statistics are not affected.
#' @param ess The bulk and tail effective sample size that every variable must reach, along with an
#'   R-hat below 1.01.
#' @param chains How many chains to run.
#' @param max_draws The most draws of each chain. If they come first, there is a warning and the
#'   printed result says so. The default is 20,000, or 50 times `ess / chains` if that is more.
#' @inheritParams shared_arguments
#' @return An object of class `fstbayes_fst`; see [summary.fstbayes_fst()] for its methods.
#' @references
#' Song S, Dey DK, Holsinger KE (2006) Differentiation among populations with migration, mutation,
#' and drift: implications for genetic inference. *Evolution* 60: 1-12.
#' @seealso [gene_flow()], [weir_cockerham()]
#' @examples
#' fit <- fit_fst(hgdp, ~ region / population, model = "beta", seed = 1)
#' fit
#'
#' snails <- fit_fst(gtrunchier, ~ locality / patch, seed = 1)
#' snails
#' summary(snails)
#' @export
fit_fst <- function(x, strata = NULL, model = c("dirichlet", "beta", "reduced"), focal = NULL,
                    method = c("auto", "mcmc", "quadrature"), inbreeding = NULL,
                    blocks = NULL, robust = TRUE, ess = 400, chains = 4, max_draws = NULL,
                    seed = NULL, threads = NULL) {
  call <- environment()
  model <- match_choice(model, c("dirichlet", "beta", "reduced"))
  method <- match_choice(method, c("auto", "mcmc", "quadrature"))
  if (!is.null(inbreeding)) {
    check_number(inbreeding, 0, 1)
  }
  check_model_arguments(model, focal, !missing(robust) && isTRUE(robust), call)
  choices <- list(
    model = model, focal = focal, method = method, inbreeding = inbreeding, blocks = blocks,
    robust = check_flag(robust) && model == "dirichlet"
  )
  control <- chain_control(ess, chains, max_draws, seed, threads, call)
  if (inherits(x, "allele_files")) {
    return(fit_files(x, strata, choices, control, threads, call))
  }
  counts <- prepare_counts(x, strata, call)
  settings <- c(engine_settings(counts, choices), locus_settings(counts, choices, call), control)
  new_fst_fit(await_job(rs_fit_fst(counts, settings), "Fitting", call), counts, choices, control)
}

check_model_arguments <- function(model, focal, asked_robust, call) {
  if (model == "dirichlet" && !is.null(focal)) {
    abort_fstbayes(c(
      '{.arg focal} does not apply to the "dirichlet" model, which uses every allele.',
      i = 'Use {.code model = "beta"} to count one allele against the rest.'
    ), call = call)
  }
  if (model != "dirichlet" && asked_robust) {
    cli::cli_inform("The {.val {model}} model stays as published: its intervals are not widened.")
  }
}
