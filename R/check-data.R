#' Check individuals, loci and pairs for problems
#'
#' Looks for what most often distorts an analysis of population structure: poorly typed samples,
#' contamination, wrong labels, paralogs, null alleles, duplicates, clones and close relatives. It
#' prints what needs attention and the call of [filter_data()] that would remove it. It removes
#' nothing itself.
#'
#' @section Individuals:
#' * `"missing"`: the share of untyped loci is above `individual_missing`.
#' * `"high heterozygosity"`: far above both random mating and the rest of its population, as in a
#'   contaminated sample or a hybrid. A few dozen microsatellites are too few to show it.
#' * `"low heterozygosity"`: far below the rest of its population, as with allelic dropout. Where
#'   selfing makes individuals differ widely, none stands out.
#' * `"fits another population"`: the genotype is over 300 times likelier among the members of
#'   `better_population`. It has a wrong label, or it is a migrant.
#'
#' @section Loci:
#' * `"missing"`: the share of untyped individuals is above `locus_missing`.
#' * `"missing by population"`: some population lacks over half of its calls, and far more than its
#'   other loci explain, as when a restriction or primer site has mutated.
#' * `"heterozygote excess"`, as in merged paralogs, and `"heterozygote deficit"`, as with null
#'   alleles: \eqn{F_{IS}}{F_IS} within populations is at least 0.1 from what the other loci lead
#'   one to expect, with p < 0.002 in that direction. Selfing affects all loci and flags none.
#' * `"Hardy-Weinberg"`: in some population an exact test rejects both Hardy-Weinberg proportions
#'   and those of the population's own inbreeding, with p < 0.005 after Bonferroni's correction for
#'   populations and alleles. This test is for diploids.
#'
#' @section Pairs:
#' `relatedness` is about 1 for identical genotypes, 0.5 for parents and full siblings, and 0 for
#' unrelated members of a population. `kinship` is the robust estimator of KING, with 0.5, 0.25 and
#' 0 for the same pairs. Hidden structure within a population raises the first, and inbreeding
#' lowers the second, so a pair must pass both where the data have heterozygotes.
#'
#' * `"duplicate or clone"`: relatedness is above 0.71 and kinship above 0.35, or relatedness is
#'   above 0.9, and identity but for some errors is the likeliest explanation. Genotypes cannot tell
#'   a sample that was typed twice from a clone.
#' * `"close relatives"`: relatedness is above 0.18 and kinship above 0.09, which takes in half
#'   siblings. Inbred relatives may be missed.
#'
#' Within a population, identity must also be 200 times likelier than no kinship, and kinship 20
#' times; across populations either must be 20,000 times likelier. With twenty microsatellites
#' that finds nine in ten full siblings, and about one in a hundred unrelated pairs of a population.
#' The likelihoods take loci as unlinked, so SNPs from a few short regions flag too many pairs.
#'
#' @section What the checks need:
#' Individuals and pairs need the genotypes, and are compared at up to 10,000 evenly spaced loci.
#' Pairs are compared for up to 10,000 individuals. Counts allow only the checks of missing data,
#' and haploids and dominant markers have no heterozygotes to check.
#'
#' @param x An [allele_counts()] object, or anything that it takes.
#' @param strata A formula of the levels, outermost first, such as `~ region/population`.
#' @param individual_missing,locus_missing The largest missing share that is no problem. The default
#'   is five robust standard deviations above the median share, but at least 0.3 and at most 0.5.
#' @param pairs Whether to compare the pairs of individuals.
#' @inheritParams shared_arguments
#' @return A list of class `data_check`. In its three data frames, `problem` is the first of the
#'   problems above that a row has, or `NA`.
#'
#'   * `individuals`: `individual`, `population`, `missing`, `heterozygosity`, `inbreeding` (1 less
#'     the observed over the expected heterozygosity), `better_population`, and `clone`, the first
#'     individual with the same genotype where there are several.
#'   * `loci`: `locus`, `missing`, `most_missing` (in any one population), the frequency `maf` and
#'     count `mac` of all alleles but the commonest, `fis`, `expected_fis`, the two-sided `p_fis` of
#'     their difference, and `p_hardy_weinberg`, corrected for populations and alleles.
#'   * `pairs`: `first`, `second`, the `loci` compared, `relatedness`, `kinship` and, for close
#'     pairs, the `lod` score of the likeliest relationship, which stops at 20. The flagged and then
#'     the closest pairs come first, and past a million pairs the most distant are not listed.
#'   * `hardy_weinberg`: for diploids, the p-value of each locus (row) in each population (column).
#'     With more than two alleles, each is tested against the rest, with Bonferroni's correction.
#'
#'   `summary()` counts each problem, `as.data.frame()` lists the flagged rows, and `plot()` draws
#'   the three tables.
#' @examples
#' check <- check_data(gtrunchier, ~ locality / patch)
#' check
#' head(check$loci)
#' plot(check)
#' @export
check_data <- function(x, strata = NULL, individual_missing = NULL, locus_missing = NULL,
                       pairs = TRUE, threads = NULL) {
  call <- environment()
  name <- substitute(x)
  check_shares(individual_missing = individual_missing, locus_missing = locus_missing, call = call)
  check_flag(pairs)
  counts <- described_counts(x, strata, call)
  found <- find_problems(counts, pairs, resolve_threads(threads), call)
  limits <- list(
    individual_missing = individual_missing %||% found$limits$individuals,
    locus_missing = locus_missing %||% found$limits$loci
  )
  # A row may fall below its limit of missing data once others are gone, and keep another problem.
  raised <- intersect(unlist(known_problems), unlist(lapply(found$flags, first_problem)))
  found$flags$individuals$missing <- found$individuals$missing > limits$individual_missing
  found$flags$loci$missing <- found$loci$missing > limits$locus_missing
  for (table in names(known_problems)) {
    found[[table]]$problem <- first_problem(found$flags[[table]][known_problems[[table]]])
  }
  details <- list(
    limits = limits, name = if (is.name(name)) name else quote(x),
    strata = if (!is.null(strata)) format_strata(names(counts$strata)),
    with_calls = has_calls(counts), with_pairs = pairs, compared_loci = found$compared_loci,
    by_chance = found$by_chance, within_chance = found$within_chance, raised = raised
  )
  structure(
    c(found[c(names(known_problems), "hardy_weinberg")], list(details = details, format = 1L)),
    class = "data_check"
  )
}

heterozygote_problems <- c("heterozygote excess", "heterozygote deficit", "Hardy-Weinberg")

known_problems <- list(
  individuals = c(
    "missing", "high heterozygosity", "low heterozygosity", "fits another population"
  ),
  loci = c("missing", "missing by population", heterozygote_problems),
  pairs = c("duplicate or clone", "close relatives")
)

most_paired_individuals <- 10000

check_shares <- function(..., call) {
  shares <- Filter(Negate(is.null), list(...))
  for (name in names(shares)) {
    check_number(shares[[name]], 0, 1, arg = name, call = call)
  }
}

first_problem <- function(flags) {
  problem <- rep(NA_character_, length(flags[[1]]))
  for (name in rev(names(flags))) {
    problem[flags[[name]]] <- name
  }
  problem
}

# The three tables, and for each the `flags` of every problem but the missing shares.
find_problems <- function(counts, pairs, threads, call) {
  if (pairs && has_calls(counts) && nrow(counts$individuals) > most_paired_individuals) {
    abort_fstbayes(c(
      "Pairs can be compared for at most {format_count(most_paired_individuals)} individuals.",
      x = "The data have {format_count(nrow(counts$individuals))}.",
      i = "Take each region on its own, or leave the pairs out with
           {.code check_data(pairs = FALSE)}."
    ), "limit", call)
  }
  settings <- list(sizes = population_sizes(counts), pairs = pairs, threads = threads)
  found <- await_survey(rs_check_data, counts, settings, "Checking", call, individuals = TRUE)
  loci <- found$loci
  own <- found$individuals
  names <- as.character(if (has_calls(counts)) counts$individuals$individual)
  populations <- population_names(counts)
  clone <- as.integer(own$clone)
  flags <- list(
    individuals = list(own$high, own$low, own$better > 0),
    loci = loci[c("uneven_missing", "excess", "deficit", "out_of_proportion")],
    pairs = list(own$pairs$same, own$pairs$related)
  )
  list(
    individuals = plain_table(list(
      individual = names, population = populations[counts$membership[seq_along(names)]],
      missing = as.double(own$missing),
      heterozygosity = as.double(own$heterozygosity), inbreeding = as.double(own$inbreeding),
      better_population = c(NA, populations)[own$better + 1],
      clone = replace(names[clone], tabulate(clone)[clone] == 1, NA)
    )),
    loci = plain_table(c(
      list(locus = counts$loci$locus), loci$measures["missing"], loci["most_missing"],
      loci$measures[c("maf", "mac")], loci[c("fis", "expected_fis", "p_fis", "p_hardy_weinberg")]
    )),
    pairs = plain_table(list(
      first = names[own$pairs$first], second = names[own$pairs$second],
      loci = as.integer(own$pairs$loci), relatedness = as.double(own$pairs$relatedness),
      kinship = as.double(own$pairs$king), lod = as.double(own$pairs$lod)
    )),
    hardy_weinberg = if (length(loci$hardy_weinberg)) {
      structure(loci$hardy_weinberg, dim = c(nrow(counts$loci), length(populations)),
                dimnames = list(counts$loci$locus, populations))
    },
    flags = Map(function(flags, problems) {
      rlang::set_names(lapply(flags, as.logical), setdiff(problems, "missing"))
    }, flags, known_problems),
    limits = list(individuals = own$missing_limit, loci = loci$missing_limit),
    by_chance = loci$by_chance, within_chance = heterozygote_problems[loci$within_chance],
    compared_loci = own$compared_loci
  )
}

# Each individual's missing share and, if asked for, the number that repeat a neighbour's genotype.
measure_individuals <- function(counts, threads, call, repeats = FALSE) {
  settings <- list(populations = if (repeats) nrow(counts$strata), threads = threads)
  await_job(rs_measure_individuals(counts, settings), "Checking", call)
}

# Sentences for the audit and for a fit, on problems that are likely to change the answer. It looks
# for clones only within populations, at a few hundred loci, so it is quick.
grave_problems <- function(counts) {
  if (!has_calls(counts)) {
    return(character())
  }
  sizes <- population_sizes(counts)
  found <- measure_individuals(counts, 1, caller_env(), repeats = sum(sizes^2) <= 2e7)
  sparse <- sum(found$missing > 0.5)
  problems <- c(
    if (sparse) {
      paste0(
        with_noun(sparse, "individual"), if (sparse == 1) " lacks" else " lack",
        " over half of the loci (up to ", round(100 * max(found$missing)), "%)"
      )
    },
    if (found$repeats >= 0.05 * sum(sizes)) {
      paste(format_count(found$repeats), "of", with_noun(sum(sizes), "individual"),
            if (found$repeats == 1) "repeats" else "repeat", "the genotype of another")
    }
  )
  paste0(problems, "; see check_data().", recycle0 = TRUE)
}
