#' Which populations are really one
#'
#' Gives the posterior over all partitions of the sampled populations into groups, where the
#' members of a group have the same allele frequencies (Corander, Waldmann and Sillanpaa 2003).
#' The number of groups, K, is unknown.
#'
#' @section Models:
#' * `"drift"` asks whether samples differ at all, and its probabilities hold down to an
#'   \eqn{F_{ST}} of 0.001. Groups drift by an unknown \eqn{\theta} from one root or, where there
#'   are large differences too, from several. The posterior is summed over both. \eqn{\theta} is
#'   log-uniform from 0.001 to 0.5 and reaches lower where the data can show less. The likelihood is
#'   a normal approximation. It allows for inbreeding, and for linkage where the loci have
#'   positions, tags or `blocks`. It takes the individuals of a sample to be unrelated.
#'   The result says how small a difference the data could have shown.
#' * `"baps"` is the published model. A group's frequencies at a locus of \eqn{A} alleles have a
#'   Dirichlet(\eqn{1/A}) prior, so that with the group's pooled counts \eqn{n_a}, \eqn{n} in all,
#'   a partition's likelihood is the product over its groups \eqn{T} of
#'   \deqn{w(T) = \prod_{loci} \frac{1}{\Gamma(1 + n)}
#'     \prod_a \frac{\Gamma(1/A + n_a)}{\Gamma(1/A)}}
#'   It assumes unlinked loci and random mating. It expects groups to be unrelated, so it finds
#'   broad clusters, and with many loci it merges populations that clearly differ.
#' * `"genotype"` is the published model with each genotype that was seen in place of each allele,
#'   as the paper's discussion suggests. It does not assume random mating, and needs large samples
#'   at loci of many alleles.
#'
#' Every model counts individuals by phenotype at dominant loci, and weights pooled reads by the
#' number of gene copies that they are worth. `vignette("models")` has the mathematics.
#'
#' @section Methods:
#' * `"exact"` sums over all partitions by a recursion over subsets, for up to 20 populations.
#'   Under `"drift"` it does so for each value of \eqn{\theta}, which takes some minutes at 20.
#' * `"mcmc"` takes up to 2,000. Its chains start where searches from different starts ended. They
#'   run until R-hat is under 1.01 and the effective sample size reaches `ess` for both K and the
#'   log weight, and the Monte Carlo error of every co-assignment is under 0.005. If `max_draws`
#'   comes first, there is a warning and the printed result says so.
#' * `"anneal"` takes up to 5,000 and looks for the best partition only.
#' * `"auto"` is exact where that takes a second or two, anneals above 1,000 populations, and
#'   samples otherwise.
#'
#' @param x An [allele_counts] object, or anything that [allele_counts()] takes.
#' @param strata A formula such as `~ population` or `~ region/population`. Its innermost level is
#'   partitioned; the outer ones only serve as labels.
#' @param model The model; see below.
#' @param focal `NULL` uses all alleles. `"most_frequent"`, `"second"` or alleles named by locus
#'   reduce each locus to that allele against the rest.
#' @param prior Dirichlet weights for `"baps"` in place of \eqn{1/A}: one number for
#'   every allele, or a data frame of `locus`, `allele` and `weight`.
#' @param method The method; see below.
#' @param partition_prior `"flat"` makes every partition equally likely, as published.
#'   `"uniform_k"` makes every number of groups equally likely. `"ewens"` is Ewens's distribution
#'   with concentration \eqn{\log_2 N} for \eqn{N} populations, under which a large group is not
#'   split merely because there are many ways to split it. Under `"decreasing_k"` one to eight
#'   groups are equally likely, and more are less so. `"auto"` is `"decreasing_k"` for the drift
#'   model and `"flat"` for the others.
#' @param inbreeding For `"drift"`, the inbreeding coefficient, from 0 to 1. By default it comes
#'   from the genotypes, and is 0 for bare counts.
#' @param blocks For `"drift"`, each locus's linkage block, named by locus. By default blocks come
#'   from the loci's positions and tags; loci that have neither are taken to be unlinked.
#' @param ess The effective sample size to reach. The exact method makes this many independent
#'   draws, and at least 4,000.
#' @param chains The number of chains: from 2 to 64, or to fewer above 700 populations.
#' @param max_draws The chains stop after the round in which each passes this many draws, of one
#'   sweep over the populations each. The default allows a few minutes of computing.
#' @param moves `"published"` samples by the paper's random splits and merges alone, for comparison.
#' @inheritParams shared_arguments
#' @return A list of class `fstbayes_partition`. Read it with [coassignment()], [best_partition()],
#'   [divergence()], [summary()][summary.fstbayes_partition] and [plot()][plot.fstbayes_partition].
#'   These fields are for users too:
#' * `model`, `method`, `partition_prior`: what was used.
#' * `detectable_fst`: under `"drift"`, for each population, the \eqn{F_{ST}} between two samples
#'   like its own that a test at the 5% level finds 95 times in 100. For two unlike samples take the
#'   mean of theirs. Members of a group may differ by less than this.
#' * `inbreeding`, and `linkage`, the factor by which linkage widened the variances (`NA` if no loci
#'   are known to be linked).
#' * `log_marginal_likelihood`: the log of the prior mean of the likelihood, without multinomial
#'   coefficients. Under `"drift"` it omits a constant that depends on the data, so it can be
#'   compared among values of `partition_prior` but not among models. It is `NA` after annealing, or
#'   if chains seldom came back to a partition.
#' * `converged` and, for chains, `largest_error`, the largest Monte Carlo error.
#' @references Corander J, Waldmann P, Sillanpaa MJ (2003) Bayesian analysis of genetic
#'   differentiation between populations. *Genetics* 163: 367-374.
#' @examples
#' america <- hgdp[hgdp$region == "America", ]
#' fit <- fit_partition(america, ~ population, seed = 1)
#' fit
#' best_partition(fit)
#' @export
fit_partition <- function(x, strata = NULL, model = c("drift", "baps", "genotype"),
                          focal = NULL, prior = NULL, method = c("auto", "exact", "mcmc", "anneal"),
                          partition_prior = c("auto", "flat", "uniform_k", "ewens", "decreasing_k"),
                          inbreeding = NULL, blocks = NULL, ess = 400, chains = 4,
                          max_draws = NULL, moves = c("all", "published"),
                          seed = NULL, threads = NULL) {
  call <- environment()
  given <- names(match.call())
  model <- match_choice(model, c("drift", "baps", "genotype"))
  method <- match_choice(method, c("auto", "exact", "mcmc", "anneal"))
  partition_prior <- match_choice(partition_prior,
                                  c("auto", "flat", "uniform_k", "ewens", "decreasing_k"))
  if (partition_prior == "auto") partition_prior <- if (model == "drift") "decreasing_k" else "flat"
  moves <- match_choice(moves, c("all", "published"))
  check_number(ess, 1, 1e5)
  if (!is.null(max_draws)) check_number(max_draws, 1, 1e9, whole = TRUE)
  check_sampler_arguments(method, given, call)
  seed <- resolve_seed(seed)
  threads <- resolve_threads(threads)

  counts <- prepare_counts(x, strata)
  check_population_limit(nrow(counts$strata), method, call)
  # Each chain holds up to 36 bytes for each cell of the co-assignment matrix.
  check_number(chains, 2, min(64, max(8, 3.2e7 %/% nrow(counts$strata)^2)), whole = TRUE)
  copies <- polyploid_settings(counts, threads, call)
  if (!is.null(focal)) counts <- focal_counts(counts, focal)
  check_partition_model(counts, model, prior, inbreeding, blocks, call)
  settings <- list(
    model = model, method = method, partition_prior = partition_prior,
    shrunk = model != "baps", prior = allele_prior(prior, counts, call), inbreeding = inbreeding,
    polyploid = copies$polyploid, heterozygotes = copies$heterozygotes,
    dominant = as.integer(counts$loci[["dominant"]]),
    linkage = if (model == "drift") linkage_of(counts, blocks, call),
    moves = moves, chains = chains, ess = ess, max_draws = max_draws,
    draws = max(4000, ceiling(ess)), seed = seed
  )
  found <- await_job(rs_partition_fit(counts, c(settings, threads = threads)), "Partitions")
  warn_unshared(population_names(counts)[found$drift$unshared])
  results <- if (found$method == "anneal") {
    list(likeliest = found$outcome, converged = NA)
  } else {
    c(found$outcome$posterior, found$outcome$record)
  }
  if (isFALSE(results$converged)) warn_unconverged_partitions(results)
  new_partition_fit(counts, settings, found, results)
}

polyploid_settings <- function(counts, threads, call) {
  if (has_polyploids(counts)) {
    await_survey(rs_polyploids, counts, list(threads = threads), "Partitions", call)
  } else if (isTRUE(counts$ploidy > 2)) {
    list(polyploid = counts$ploidy)
  }
}

# `settings` keeps what Rust needs to work out the results that wait until they are asked for.
new_partition_fit <- function(counts, settings, found, results) {
  settings$method <- found$method
  populations <- population_names(counts)
  log_marginal <- results$log_marginal %||% NA_real_
  results$log_marginal <- NULL
  structure(c(
    list(format = 1L, populations = populations), settings[c("model", "method", "partition_prior")],
    list(inbreeding = found$inbreeding, linkage = found$drift$linkage %||% NA_real_),
    lapply(found$drift["detectable_fst"], rlang::set_names, populations),
    list(log_marginal_likelihood = log_marginal), results,
    list(counts = counts, settings = settings)
  ), class = "fstbayes_partition")
}

warn_unconverged_partitions <- function(results) {
  warn_fstbayes(c(
    "The chains have not converged after {format_count(results$sweeps)} draws each.",
    rlang::set_names(results$shortfall, rep("x", length(results$shortfall))),
    i = "Raise {.arg max_draws}."
  ), "convergence")
}

warn_unshared <- function(pair) {
  if (length(pair)) {
    warn_fstbayes(c(
      "Some populations have no variable locus in common, such as {.val {pair}}.",
      i = "Their co-assignment rests on the prior, and on how each compares with the others."
    ), "unshared")
  }
}

population_limits <- c(exact = 20, mcmc = 2000, anneal = 5000, auto = 5000)

check_population_limit <- function(populations, method, call) {
  if (populations > population_limits[[method]]) {
    able <- names(which(population_limits[c("mcmc", "anneal")] >= populations))
    abort_fstbayes(c(
      "{.code method = \"{method}\"} takes at most {format_count(population_limits[[method]])}
       populations.",
      x = "The data have {format_count(populations)}.",
      i = if (length(able)) "Use {.code method = \"{able[1]}\"}."
    ), "limit", call)
  }
}

check_sampler_arguments <- function(method, given, call) {
  unused <- switch(method,
    exact = c("chains", "max_draws", "moves"),
    anneal = c("ess", "chains", "max_draws", "moves")
  )
  if (length(unused <- intersect(unused, given))) {
    abort_fstbayes("{.arg {unused}} {?does/do} not apply to {.code method = \"{method}\"}.",
                   call = call)
  }
}

check_partition_model <- function(counts, model, prior, inbreeding, blocks, call) {
  refuse <- function(value, argument, owner) {
    if (!is.null(value) && model != owner) {
      abort_fstbayes(c(
        "{.arg {argument}} does not apply to {.code model = \"{model}\"}.",
        i = "It applies to {.code model = \"{owner}\"}."
      ), call = call)
    }
  }
  refuse(prior, "prior", "baps")
  refuse(inbreeding, "inbreeding", "drift")
  refuse(blocks, "blocks", "drift")
  whole_individuals <- all(is_dominant(counts)) || counts$ploidy %in% 1
  if (!is.null(inbreeding)) {
    check_number(inbreeding, 0, 1, call = call)
    if (whole_individuals && inbreeding > 0) {
      abort_fstbayes(c(
        "{.arg inbreeding} does not apply to haploids or to dominant markers.",
        i = "Their counts are of individuals, which inbreeding leaves independent."
      ), call = call)
    }
  }
  if (model == "genotype" && is.null(counts$genotypes) && !whole_individuals) {
    abort_fstbayes(c(
      '{.code model = "genotype"} needs diploid genotypes or dominant markers.',
      x = "The data are counts of alleles.",
      i = "To allow for inbreeding in counts, state it with {.arg inbreeding} in the default model."
    ), call = call)
  }
}

# One Dirichlet weight for each column of the counts, or NULL for the default.
allele_prior <- function(prior, counts, call) {
  if (is.null(prior)) {
    return(NULL)
  }
  if (is.character(prior)) {
    abort_fstbayes(c(
      "{.arg prior} must be Dirichlet weights, not {describe_value(prior)}.",
      i = 'For a prior uniform on the number of groups, set {.code partition_prior = "uniform_k"}.'
    ), call = call)
  }
  if (!is.data.frame(prior)) {
    check_number(prior, 1e-6, 1e6, call = call)
    return(rep(as.double(prior), length(counts$alleles)))
  }
  columns <- match_names(c("locus", "allele", "weight"), names(prior))
  if (anyNA(columns)) {
    abort_fstbayes("{.arg prior} must have the columns {.field locus}, {.field allele} and
                    {.field weight}.", call = call)
  }
  weight <- prior[[columns[3]]]
  if (!is.numeric(weight) || !isTRUE(all(weight >= 1e-6 & weight <= 1e6))) {
    abort_fstbayes("The weights in {.arg prior} must be numbers from 1e-6 to 1e6.", call = call)
  }
  stated <- allele_names(as_labels(prior[[columns[1]]]), as_labels(prior[[columns[2]]]))
  needed <- allele_names(counts$loci$locus[locus_of_alleles(counts)], counts$alleles)
  faults <- c(
    x = if (anyDuplicated(stated)) "It repeats {.val {stated[anyDuplicated(stated)]}}.",
    x = if (!all(needed %in% stated)) "It lacks {.val {setdiff(needed, stated)}}.",
    x = if (!all(stated %in% needed)) "The data lack {.val {setdiff(stated, needed)}}.",
    i = if (!all(stated %in% needed)) {
      "To keep alleles that were not seen, give them counts of 0 and use
       {.code allele_counts(keep_unseen = TRUE)}."
    }
  )
  if (length(faults)) {
    abort_fstbayes(c("{.arg prior} must have one row for each allele.", faults), call = call)
  }
  as.double(weight[match(needed, stated)])
}
