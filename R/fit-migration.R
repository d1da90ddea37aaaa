# The class `migration_fit` is a plain list. Its estimates are tables of the `centre` of a
# quantity's log and its scales `below` and `above`. Each half follows Student's t with `freedom`
# degrees of freedom.
#
# format      1L
# model, mutation, ploidy, prob, seed, loci   as given or chosen
# strata, populations, places   the populations, their names, and NULL or their coordinates
# flows       Nm, with `from` and `to` as positions; of links, the two directions of each in turn
# common      Nm of a typical link, or from all sources at each `level` of islands
# sizes       over their geometric mean
# mutations   no row, or one: new mutations a generation in a population of the mean size
# barriers    for each link with a rate of its own, the probability that it is one
# directions  for each link with two rates, the first over the second
# observed, expected, check, held_out, converged, objective   as `Fit` of the core's fitting/fit.rs

migration_models <- c("links", "stepping_stone", "directional", "islands")
marker_mutations <- c("infinite_sites", "stepwise", "infinite_alleles")
max_fitted_populations <- 200

#' Migration rates from genetic data
#'
#' Estimates \eqn{Nm}, the number of migrants that a population receives in each generation, from
#' each of its neighbours. The chances that two genes differ, within and between populations, are
#' fitted to their exact expectations at the equilibrium of migration, mutation and drift.
#'
#' @section Models:
#' * `"links"`: each link has a rate \eqn{m}, the same both ways, and each population a relative
#'   size. Both are shrunk towards common values, as far as the data support. The larger of two
#'   neighbours receives more migrants.
#' * `"stepping_stone"`: one rate for all links, and equal sizes.
#' * `"directional"`: as `"links"`, with a rate for each direction. Unequal sizes can mimic unequal
#'   rates, and the printed fit says on which links the two can be told apart. Elsewhere the
#'   intervals are wide. Rare alleles tell most about direction, so do not filter them out.
#' * `"islands"`: the model of [island_model()], with a rate for each level of `strata` and equal
#'   sizes. A level's migrants come equally from all the populations that differ at that level.
#'
#' [compare_migration()] says which of them predicts other loci best.
#'
#' @section What the estimates mean:
#' The data determine products such as \eqn{Nm} and ratios of sizes, not \eqn{N} or \eqn{m}. The
#' sampled populations are taken to be all that there are, so a link stands for every route between
#' its ends. A *barrier* is a link whose rate \eqn{m} and whose \eqn{Nm} are both less than half the
#' geometric mean of the other links', whatever its length. It is called at a probability of 0.95.
#'
#' Populations that split recently resemble each other without any migration. The fit warns when the
#' data depart from the model by more than the scatter among loci explains (\eqn{p < 0.01}), and its
#' intervals widen with the departure. A model with many parameters for few populations can mimic a
#' split, so passing this check does not prove an equilibrium.
#'
#' The posterior is a normal approximation for the logs of the rates, with Student's tails where
#' loci are few. Its spread comes from independent blocks of loci. Where populations hardly differ,
#' the data bound \eqn{Nm} only from below, and the interval is skewed to match. For SNPs the
#' expectations allow for any lack of rare alleles in the panel, so a filter on their frequency
#' needs no argument. That step simulates genealogies, and is the only use of `seed`.
#' `vignette("migration")` has examples, and `vignette("models")` the mathematics.
#'
#' @param x An [allele_counts()] object, or anything that it takes, with up to 200 populations and
#'   no dominant loci.
#' @param strata A formula of the levels, such as `~ region/population`. Migration is among the
#'   units of the innermost.
#' @param links A data frame of `from` and `to` that names each pair of neighbours, in either order.
#'   The default is the Gabriel graph of the coordinates, which links two populations unless a third
#'   lies in the circle that has them at the ends of a diameter.
#' @param model One of the models below. The default is `"links"` if there are links or coordinates,
#'   and otherwise `"islands"`.
#' @param coordinates A data frame of `population`, `longitude` and `latitude` in decimal degrees,
#'   or of `population`, `x` and `y` on a plane. Several rows for a population are averaged. The
#'   default is those columns of the population map.
#' @param mutation `"infinite_sites"` for SNPs, `"stepwise"` for microsatellites, or
#'   `"infinite_alleles"`. The last two have the mutation rate as a parameter. The default is the
#'   first if most variable loci have two alleles, the last if alleles are DNA sequences, and
#'   otherwise `"stepwise"`.
#' @param inbreeding The inbreeding coefficient, from 0 to 1, for data that are bare counts. The
#'   default allows for any inbreeding where there are genotypes, and otherwise takes it as 0.
#' @param blocks Optionally, each locus's block of linked loci, as a vector named by locus. The
#'   default is that of a fit, or else comes from the loci's positions.
#' @param ploidy Gene copies in a migrant. The default is that of the data.
#' @inheritParams shared_arguments
#' @return A `migration_fit`. [summary()][summary.migration_fit] lists the estimates,
#'   [plot()][plot.migration_fit] draws the map and the check, and [as_process_model()] makes a
#'   model to simulate from. Its `check` has the `ratio` of the weighted squared residuals to their
#'   expectation, their degrees of freedom `df`, and the `p_value`. Its `observed` and `expected`
#'   are the matrices of the chances that two genes differ.
#' @inherit island_model references
#' @seealso [isolation_by_distance()]
#' @examples
#' # Six populations along a coast, with a barrier in the middle.
#' coast <- stepping_stone(6, m = 0.04)
#' coast[3:4, 3:4] <- rbind(c(0.978, 0.002), c(0.002, 0.978))
#' truth <- migration_model(coast, size = 100, mutation = stepwise_mutation(40, 1e-3))
#' study <- simulate(truth, nsim = 40, sample_size = 30, seed = 1)
#'
#' fit <- fit_migration(study, links = data.frame(from = paste0("P", 1:5), to = paste0("P", 2:6)))
#' fit
#' plot(fit)
#' @export
fit_migration <- function(x, strata = NULL, links = NULL, model = NULL, coordinates = NULL,
                          mutation = NULL, inbreeding = NULL, blocks = NULL, ploidy = NULL,
                          prob = 0.95, seed = NULL, threads = NULL) {
  call <- environment()
  check_prob(prob)
  data <- counts_for_moments(x, strata, inbreeding, blocks, call)
  counts <- data$counts
  check_migration_data(counts, call)
  ploidy <- migrant_ploidy(ploidy, counts$ploidy, call)
  mutation <- match_choice(mutation %||% usual_mutation(counts), marker_mutations, "mutation")
  places <- population_places(counts, coordinates, is.null(links) && !identical(model, "islands"),
                              call)
  model <- model %||% if (is.null(links) && is.null(places)) "islands" else "links"
  model <- match_choice(model, migration_models)
  populations <- population_names(counts)

  settings <- c(model_links(model, links, places, populations, call), list(
    model = model, mutation = mutation, names = populations,
    linkage = data$linkage, seed = resolve_seed(seed), threads = resolve_threads(threads)
  ))
  found <- await_survey(rs_fit_migration, counts, settings, "Fitting migration", call,
                        inbreeding = data$inbreeding)
  in_migrants <- function(copies) times_estimates(copies, 1 / ploidy)
  named <- function(pairs) structure(pairs, dimnames = list(populations, populations))
  level <- if (model == "islands") names(counts$strata)[found$levels] else NA_character_
  fit <- structure(class = "migration_fit", c(
    list(
      format = 1L, model = model, mutation = mutation, ploidy = ploidy, prob = prob,
      seed = settings$seed, loci = sum(is_variable(counts)), strata = counts$strata,
      populations = populations, places = places,
      flows = plain_table(c(found[c("from", "to")], in_migrants(found$migrants))),
      common = plain_table(c(list(level = level), in_migrants(found$common))),
      observed = named(found$observed), expected = named(found$expected)
    ),
    lapply(found[c("sizes", "mutations", "directions", "held_out")], plain_table),
    found[c("barriers", "freedom", "check", "converged", "objective")]
  ))
  warn_of_migration_fit(fit)
  fit
}

check_migration_data <- function(counts, call) {
  if (nrow(counts$strata) > max_fitted_populations) {
    abort_fstbayes(c(
      "Migration can be fitted among at most {max_fitted_populations} populations.",
      x = "The data have {format_count(nrow(counts$strata))}.",
      i = "Pool neighbouring samples, or fit parts of the range on their own."
    ), "limit", call)
  }
  dominant <- counts$loci$locus[is_dominant(counts)]
  if (length(dominant)) {
    abort_fstbayes(c(
      "Migration cannot be fitted to dominant markers, which hide the populations' heterozygosity.",
      x = "{.val {dominant}} {?is/are} dominant.",
      i = "{.fn isolation_by_distance} and {.fn gene_flow} take them."
    ), call = call)
  }
}

usual_mutation <- function(counts) {
  seen <- tabulate(locus_of_alleles(counts)[colSums(counts$counts) > 0])
  if (sum(seen == 2) > sum(seen > 2)) {
    "infinite_sites"
  } else if (all(grepl("^[ACGTN*-]+$", counts$alleles, ignore.case = TRUE))) {
    "infinite_alleles"
  } else {
    "stepwise"
  }
}

model_links <- function(model, links, places, populations, call) {
  if (model == "islands") {
    if (!is.null(links)) {
      abort_fstbayes("The {.val islands} model takes no {.arg links}: it joins all populations.",
                     call = call)
    }
    return(NULL)
  }
  if (is.null(links) && is.null(places)) {
    abort_fstbayes(c(
      "The {.val {model}} model needs {.arg links} or {.arg coordinates}.",
      i = "A population map with the columns {.field longitude} and {.field latitude} also serves."
    ), call = call)
  }
  if (is.null(links)) gabriel_links(places, call) else stated_links(links, populations, call)
}
