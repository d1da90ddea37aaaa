#' Summaries of a partition posterior
#'
#' `groups` is the number of groups, K. `gst` is Nei's \eqn{G_{ST}} of the sampled populations: the
#' variance of their frequencies over \eqn{\bar p(1 - \bar p)}, each summed over loci and alleles.
#' Every population has its group's frequencies, so `gst` is averaged over partitions, and is 0
#' where all are one group.
#'
#' Under `model = "drift"`, `gst` is estimated without bias for each partition, and its interval
#' comes from the spread over blocks of linked loci. So it describes these populations over the
#' genome that the loci stand for.
#'
#' Under `"baps"` a group's frequencies have the published Dirichlet posterior, which inflates `gst`
#' by up to \eqn{2/n} for groups of \eqn{n} gene copies. Under `"genotype"` they are shrunk towards
#' the mean over groups, which leaves `gst` too high by about \eqn{2/n} of its value for \eqn{n}
#' copies in all. These two intervals describe the typed loci, taken to be unlinked, and omit that
#' bias.
#'
#' Dominant loci are left out, unless there are no others: `gst` is then that of the phenotypes.
#' With many loci it is worked out for a sample of the partitions at each K.
#' The draws follow from the fit's seed, so they are the same at every call. R-hat and the effective
#' sizes are `NA` for a variable that never changes. After annealing, `gst` is that of the best
#' partition.
#'
#' @param object,x A result of [fit_partition()].
#' @param ... Not used.
#' @inheritParams shared_arguments
#' @return `summary()`: a data frame of `variable`, `mean`, `sd`, `lower`, `upper`, `rhat`,
#'   `ess_bulk` and `ess_tail`.
#'
#'   `as_draws()`: a [posterior::draws_array] of `groups`, `gst` and `log_weight`.
#'
#'   `as.data.frame()`: the strata, with each population's `group` in the best partition and its
#'   mean `coassignment` with the rest of that group (`NA` if it is alone). Under `"drift"` it also
#'   has `detectable_fst`; see [fit_partition()].
#' @inherit fit_partition references
#' @examples
#' fit <- fit_partition(hgdp[hgdp$region == "Africa", ], ~ population, seed = 1)
#' summary(fit)
#' as.data.frame(fit)
#' posterior::as_draws(fit)
#' @export
summary.fstbayes_partition <- function(object, prob = 0.95, threads = NULL, ...) {
  check_no_dots(...)
  check_prob(prob)
  draws <- partition_variables(object, threads)[, , c("groups", "gst"), drop = FALSE]
  table <- summarise_draws_table(draws, prob)
  if (object$method == "anneal") {
    table[1, c("sd", "lower", "upper")] <- NA
  } else {
    table[1, c("mean", "sd", "lower", "upper")] <- summarise_group_counts(object$group_counts, prob)
  }
  table
}

summarise_group_counts <- function(probability, prob) {
  groups <- seq_along(probability)
  mean <- sum(groups * probability)
  ends <- findInterval(c(1 - prob, 1 + prob) / 2, cumsum(probability), left.open = TRUE) + 1
  c(mean, sqrt(sum((groups - mean)^2 * probability)), pmin(ends, length(groups)))
}

#' @rdname summary.fstbayes_partition
#' @exportS3Method posterior::as_draws
as_draws.fstbayes_partition <- function(x, threads = NULL, ...) { # nolint: object_name_linter.
  check_no_dots(...)
  check_posterior(x)
  posterior::as_draws_array(partition_variables(x, threads))
}

#' @rdname summary.fstbayes_partition
#' @param row.names,optional Not used.
#' @export
as.data.frame.fstbayes_partition <- function(x, row.names = NULL, optional = FALSE, ...) { # nolint
  check_table_dots(...)
  group <- unname(best_partition(x))
  others <- tabulate(group)[group] - 1
  within <- NA_real_
  if (x$method != "anneal") {
    within <- (rowsum(x$coassignment, group)[cbind(group, seq_along(group))] - 1) / others
  }
  within <- ifelse(others > 0, within, NA_real_)
  table <- c(x$counts$strata, list(group = group, coassignment = within))
  table <- c(table, lapply(x[intersect("detectable_fst", names(x))], unname))
  plain_table(rlang::set_names(table, make.unique(names(table))))
}

#' @rdname summary.fstbayes_partition
#' @param digits The significant digits of `gst` and of the best partition's probability.
#' @export
print.fstbayes_partition <- function(x, prob = 0.95, digits = 3, ...) {
  start_print(..., digits = digits)
  check_prob(prob)
  number <- function(value) trimws(formatC(value, digits = digits, format = "fg"))
  gst <- partition_variables(x)[, , "gst"]
  phenotypes <- if (all(is_dominant(x$counts))) " of the phenotypes" else ""
  lines <- c(
    paste("Partition of", with_noun(length(x$populations), "population"), "at",
          with_noun(nrow(x$counts$loci), "locus")),
    strwrap(c(describe_partition_model(x), describe_partition_method(x)), exdent = 2),
    "", describe_best_partition(x, number), strwrap(describe_resolution(x), exdent = 2), "",
    if (x$method != "anneal") strwrap(describe_group_counts(x$group_counts, prob), exdent = 2),
    sprintf("G_ST%s, %s: %s (%s%% credible interval %s)", phenotypes,
            if (x$method == "anneal") "given that partition" else "averaged over partitions",
            number(mean(gst)), 100 * prob, paste(number(interval_of(gst, prob)), collapse = " to "))
  )
  writeLines(lines)
  invisible(x)
}

partition_models <- c(
  drift = "groups may differ slightly", baps = "groups are unrelated",
  genotype = "groups have unrelated genotype frequencies", pairwise = "of fstbayes 0.1.0"
)

partition_priors <- c(
  flat = "all equally probable", uniform_k = "all numbers of groups equally probable",
  ewens = "Ewens's distribution", decreasing_k = "more than eight groups less probable"
)

describe_partition_model <- function(fit) {
  published <- fit$model %in% c("baps", "genotype") && !isTRUE(fit$settings[["discounted"]])
  allowed <- c(
    if (!published && abs(fit$inbreeding) >= 0.005) {
      sprintf("inbreeding (f = %.2f)", fit$inbreeding)
    },
    if (!published && !is.na(fit$linkage)) sprintf("linkage (variances x %.2f)", fit$linkage),
    if (!is.null(fit$counts$pool_size)) "pooled reads"
  )
  paste0(
    sprintf('Model: "%s" (%s). ', fit$model, partition_models[[fit$model]]),
    sprintf('Prior on partitions: "%s" (%s).', fit$partition_prior,
            partition_priors[[fit$partition_prior]]),
    if (length(allowed)) paste0(" Allows for ", paste(allowed, collapse = " and "), ".")
  )
}

describe_partition_method <- function(fit) {
  if (fit$method != "mcmc") {
    return(paste("Method:", c(exact = "exact.", anneal = "annealing.")[[fit$method]]))
  }
  outcome <- if (fit$converged) {
    sprintf("Converged; the largest Monte Carlo error is %.4f.", fit$largest_error)
  } else {
    paste(c("NOT CONVERGED.", fit$shortfall), collapse = " ")
  }
  sprintf("Method: MCMC, %d chains of %s draws. %s", as.integer(fit$settings$chains),
          format_count(fit$sweeps), outcome)
}

# Groups of several populations get a line each, and populations that are alone share one.
describe_best_partition <- function(fit, number, most = 12) {
  best <- best_partition(fit)
  sizes <- tabulate(best)
  probability <- likeliest_probability(fit)[1]
  list_of <- function(names) some_names(names, most)
  shared <- which(sizes > 1)
  line_of <- function(group) paste("Together:", list_of(names(best)[best == group]))
  lines <- c(
    vapply(utils::head(shared, most), line_of, ""),
    if (length(shared) > most) sprintf("and %d more groups", length(shared) - most),
    if (any(sizes == 1)) paste("Alone:", list_of(names(best)[sizes[best] == 1]))
  )
  c(
    paste0("Best partition: ", with_noun(length(sizes), "group"),
           if (!is.na(probability)) paste(", probability", number(probability))),
    strwrap(lines, indent = 2, exdent = 5)
  )
}

# What being in one group does not rule out.
describe_resolution <- function(fit) {
  best <- best_partition(fit)
  grouped <- tabulate(best)[best] > 1
  if (!any(grouped)) {
    return(NULL)
  }
  if (is.null(fit$detectable_fst)) {
    return('This model may group populations that clearly differ; model = "drift" asks if they do.')
  }
  ends <- unique(trimws(formatC(signif(range(fit$detectable_fst[grouped]), 2), format = "fg")))
  paste0("Smallest detectable difference within groups: F_ST ", paste(ends, collapse = " to "),
         ". A smaller one could have gone unseen.")
}

describe_group_counts <- function(probability, prob) {
  ends <- summarise_group_counts(probability, prob)[3:4]
  paste0(
    sprintf("Number of groups: most probably %d (probability %.2f)", which.max(probability),
            max(probability)),
    if (ends[1] < ends[2]) {
      sprintf("; %d to %d with probability %.2f", ends[1], ends[2],
              sum(probability[ends[1]:ends[2]]))
    }
  )
}
