#' Loci that follow the environment
#'
#' Tests each locus against each covariate of the populations, such as temperature, salinity or
#' habitat. Neighbours are alike in both genes and environment, so the test is made under the
#' neutral covariance among populations that [locus_fst()] learns. Where the selective agent was
#' measured, it finds more loci than that scan does.
#'
#' @section The model:
#' At an associated locus the transformed frequencies are shifted along the covariate, or along the
#' covariate as gene flow would spread it. That is weighed against two other accounts of the locus:
#' that it is neutral, and that it is an outlier for some other reason. The share of associated loci
#' is learnt from the other loci. `vignette("models")` has the details.
#'
#' @section Reading the result:
#' Each covariate is tested on its own and has its own q-values, so correlated covariates find the
#' same loci, and each further covariate is a further chance of a false call.
#'
#' A covariate such as latitude along a coast may run with the neutral structure. If that takes
#' away more than two thirds of its information, it is named in a warning and in the printed result.
#' The test still allows for the structure, but it then finds only strong effects, and cannot tell
#' this covariate from anything else that changes along the same axis.
#'
#' @inheritParams locus_fst
#' @param covariates A data frame with a `population` column, by which it is joined, and a column
#'   for each covariate. Every population needs a value. Text, factors and logical values are
#'   categories: of two, the second is compared with the first, and of more, each with the rest.
#' @return A data frame of class `locus_association` with a row for each locus and covariate:
#' * `locus`, and `chromosome` and `position` where the data or the loci's names give them.
#' * `covariate`: its name, or `"<name>: <category>"` for one of three or more categories.
#' * `allele`: the second of two alleles, or of more the one that follows the covariate best.
#' * `estimate`, `lower`, `upper`: the change in that allele's log odds, at its mean frequency, for
#'   one standard deviation of the covariate or from one category to the other. It is not shrunk.
#' * `log10_bayes_factor` for association, its `probability`, and the `q_value`.
#' * `confounded`: whether the covariate cannot be told from the neutral structure.
#'
#' A locus of one allele has a `q_value` of 1 and no estimates. See [plot.locus_association()] for
#' the methods.
#' @seealso [locus_fst()]
#' @examples
#' some <- hgdp[hgdp$locus %in% hgdp_loci$locus[1:40], ]
#' fit <- fit_fst(some, ~ region / population, ess = 100, seed = 1)
#' # A made-up covariate, which no locus should follow.
#' sites <- data.frame(population = hgdp_populations$population, rainfall = sin(1:52))
#' locus_association(fit, sites)
#' @export
locus_association <- function(x, covariates, strata = NULL, ..., blocks = NULL, prob = 0.95,
                              seed = NULL, threads = NULL) {
  call <- environment()
  check_prob(prob)
  check_covariate_table(covariates, call)
  control <- basic_control(seed, threads, call)
  fit <- fit_for_scan(x, strata, list(...), blocks, seed, control)
  counts <- fit$counts
  values <- join_covariates(covariates, counts, call)
  terms <- covariate_terms(values)
  settings <- c(scan_settings(fit, prob, control), list(covariates = terms$design))
  found <- await_job(rs_associate(counts, settings), "Scanning", call)

  terms <- data.frame(terms$table, confounding = found$confounding)
  terms$confounded <- terms$confounding > most_confounding
  if (any(terms$confounded)) {
    warn_fstbayes(c(
      "{.field {terms$covariate[terms$confounded]}} cannot be told from the neutral structure.",
      i = "Only strong effects can be found, and anything else along that axis may be their cause."
    ), "confounded")
  }
  each_locus <- function(values) rep.int(values, rep(nrow(counts$loci), nrow(terms)))
  table <- plain_table(c(
    lapply(locus_columns(counts), rep.int, nrow(terms)),
    list(covariate = each_locus(terms$covariate), allele = counts$alleles[found$allele]),
    found[c("estimate", "lower", "upper", "log10_bayes_factor", "probability", "q_value")],
    list(confounded = each_locus(terms$confounded))
  ))
  new_result(table, "locus_association", prob = prob, seed = fit$seed, covariates = terms,
             values = values, counts = counts[c("strata", "loci", "alleles", "counts")])
}

most_confounding <- 2 / 3
