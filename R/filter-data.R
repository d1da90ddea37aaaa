#' Remove poor individuals and loci
#'
#' Filters the data by the measures of [check_data()], by the minor allele, and to one SNP from each
#' tag or one individual from each clone. Only what is asked for is done. The audit that `print()`
#' gives names each step with what it removed, and `x$set_aside` lists every name.
#'
#' @details
#' The steps come in this order, and each is measured on what the earlier ones left, except that
#' problems and clones are those that [check_data()] finds in `x` as it is given.
#'
#' 1. Individuals go by `individual_missing`, then by `problems`, then by `one_per_clone`. Of a
#'    clone the best typed individual stays. Of close relatives, the individual with the most
#'    relatives goes, until no pair is left.
#' 2. Loci go by `problems`, `locus_missing`, `maf` and `mac`, and then by `one_per_tag`.
#'
#' A filter on the minor allele changes what \eqn{F_{ST}}{F_ST} and diversity are estimates of, and
#' removing true migrants or chance relatives biases them, so report each filter that you use.
#'
#' Filters of individuals need the genotypes. The others work on counts too.
#'
#' @param x An [allele_counts()] object, or anything that it takes.
#' @param individual_missing The largest share of untyped loci that an individual may have.
#' @param locus_missing The largest share of untyped individuals that a locus may have.
#' @param maf,mac The least frequency and the least count, over all samples, of the alleles of a
#'   locus other than its commonest. For dominant markers they are those of the rarer phenotype, and
#'   for pools those of reads.
#' @param one_per_tag Whether to keep only the best typed variable SNP of each RAD or DArT tag. Data
#'   without tags may have contigs of under 1,000 bases in their place.
#' @param one_per_clone `TRUE` keeps one individual of each clone, and `"population"` one in each
#'   population where the clone occurs.
#' @param problems The problems of [check_data()] whose individuals or loci are to go, such as
#'   `c("heterozygote excess", "close relatives")`.
#' @param strata A formula of the levels, outermost first, such as `~ region/population`.
#' @inheritParams shared_arguments
#' @return An [allele_counts()] object.
#' @examples
#' snails <- read_alleles(
#'   system.file("extdata", "snails.vcf", package = "fstbayes"),
#'   system.file("extdata", "snails-map.csv", package = "fstbayes")
#' )
#' filter_data(snails, individual_missing = 0.1, locus_missing = 0.1, maf = 0.2)
#' @export
filter_data <- function(x, individual_missing = NULL, locus_missing = NULL, maf = NULL, mac = NULL,
                        one_per_tag = FALSE, one_per_clone = FALSE, problems = NULL, strata = NULL,
                        threads = NULL) {
  call <- environment()
  check_shares(individual_missing = individual_missing, locus_missing = locus_missing, maf = maf,
               call = call)
  check_number(mac %||% 0, 0, whole = TRUE, arg = "mac")
  check_flag(one_per_tag)
  if (!rlang::is_bool(one_per_clone) && !identical(one_per_clone, "population")) {
    abort_argument(one_per_clone, "TRUE, FALSE or \"population\"", "one_per_clone", call)
  }
  for (problem in problems) {
    match_choice(problem, setdiff(unlist(known_problems), "missing"), "problems")
  }
  if ("duplicate or clone" %in% problems && isFALSE(one_per_clone)) {
    one_per_clone <- TRUE
  }
  threads <- resolve_threads(threads)
  counts <- described_counts(x, strata, call)
  pairs <- !isFALSE(one_per_clone) || "close relatives" %in% problems
  by_individual <- pairs || !is.null(individual_missing) ||
    any(problems %in% known_problems$individuals)
  if (by_individual) {
    check_calls(counts, "to filter individuals", call)
  }
  found <- if (pairs || length(problems)) find_problems(counts, pairs, threads, call)
  check_locus_problems(problems, found, call)
  flagged_loci <- lapply(found$flags$loci[intersect(known_problems$loci, problems)],
                         function(flags) counts$loci$locus[flags])

  if (by_individual) {
    missing <- found$individuals$missing %||% measure_individuals(counts, threads, call)$missing
    reasons <- individual_reasons(missing, individual_missing, found, problems, one_per_clone)
    counts <- remove_rows(counts, "individual", reasons, call)
  }
  if (length(flagged_loci) || length(c(locus_missing, maf, mac)) || one_per_tag) {
    limits <- list(missing = locus_missing, maf = maf, mac = mac)
    reasons <- locus_reasons(counts, flagged_loci, limits, one_per_tag, threads, call)
    counts <- remove_rows(counts, "locus", reasons, call)
  }
  counts
}

check_locus_problems <- function(problems, found, call) {
  asked <- intersect(problems, heterozygote_problems)
  if (length(asked) && all(is.na(found$loci$fis))) {
    abort_fstbayes(c(
      "{.val {asked}} cannot be checked in these data.",
      i = "That needs the genotypes of individuals with two or more gene copies."
    ), call = call)
  }
}

# Gives `reason` to the `chosen` rows that have none yet. Reasons are a factor, in order of steps.
add_reason <- function(reasons, chosen, reason) {
  levels(reasons) <- c(levels(reasons), reason)
  replace(reasons, chosen & is.na(reasons), reason)
}

missing_reason <- function(limit) {
  paste0("over ", format_count(100 * limit), "% missing")
}

individual_reasons <- function(missing, limit, found, problems, one_per_clone) {
  reasons <- factor(rep(NA, length(missing)))
  if (!is.null(limit)) {
    reasons <- add_reason(reasons, missing > limit, missing_reason(limit))
  }
  for (problem in intersect(known_problems$individuals, problems)) {
    reasons <- add_reason(reasons, found$flags$individuals[[problem]], problem)
  }
  table <- found$individuals
  preference <- if (!is.null(table)) order(!is.na(reasons), missing, natural_rank(table$individual))
  if (!isFALSE(one_per_clone)) {
    group <- number_combinations(table[c("clone", if (!isTRUE(one_per_clone)) "population")])$code
    repeats <- duplicated(group[preference])[order(preference)] & !is.na(table$clone)
    reasons <- add_reason(reasons, repeats, "duplicate or clone")
  }
  if ("close relatives" %in% problems) {
    related <- take_rows(found$pairs, found$flags$pairs[["close relatives"]])
    pairs <- cbind(match(related$first, table$individual), match(related$second, table$individual))
    pairs <- pairs[is.na(reasons[pairs[, 1]]) & is.na(reasons[pairs[, 2]]), , drop = FALSE]
    reasons <- add_reason(reasons, most_related(pairs, rev(preference)), "close relative")
  }
  reasons
}

# Whether each individual must go for none of the `pairs` to be left. Ties go by `order`.
most_related <- function(pairs, order) {
  relatives <- split(c(pairs), factor(c(pairs[, 2:1]), seq_along(order)))
  left <- lengths(relatives, use.names = FALSE)
  gone <- logical(length(order))
  while (any(left > 0)) {
    worst <- order[which.max(left[order])]
    gone[worst] <- TRUE
    left[relatives[[worst]]] <- left[relatives[[worst]]] - 1L
    left[worst] <- 0L
  }
  gone
}

locus_reasons <- function(counts, flagged, limits, one_per_tag, threads, call) {
  settings <- list(sizes = population_sizes(counts), threads = threads)
  loci <- await_survey(rs_measure_loci, counts, settings, "Measuring loci", call)
  reasons <- factor(rep(NA, nrow(counts$loci)))
  for (problem in names(flagged)) {
    reasons <- add_reason(reasons, counts$loci$locus %in% flagged[[problem]], problem)
  }
  if (!is.null(limits$missing)) {
    reasons <- add_reason(reasons, loci$missing > limits$missing, missing_reason(limits$missing))
  }
  for (measure in c("maf", "mac")[lengths(limits[c("maf", "mac")]) > 0]) {
    reason <- paste("minor-allele", c(maf = "frequency", mac = "count")[[measure]], "below",
                    format_count(limits[[measure]]))
    reasons <- add_reason(reasons, !loci[[measure]] >= limits[[measure]] | is.na(loci$maf), reason)
  }
  if (one_per_tag) {
    preference <- order(!is.na(reasons), loci$mac == 0, loci$missing)
    repeats <- duplicated(locus_tags(counts, call)[preference], incomparables = NA)
    reasons <- add_reason(reasons, repeats[order(preference)], "another SNP of its tag is kept")
  }
  reasons
}

longest_tag <- 1000

locus_tags <- function(counts, call) {
  if (!is.null(counts$loci[["tag"]])) {
    return(counts$loci$tag)
  }
  places <- locus_places(counts)
  if (all(is.na(places$position)) || max(places$position, na.rm = TRUE) >= longest_tag ||
        !all(nzchar(places$chromosome))) {
    abort_fstbayes(c(
      "{.arg one_per_tag} needs the tag of each SNP, and the data have none.",
      i = "Tags come from the names of Stacks and DArT, or from short contigs."
    ), call = call)
  }
  places$chromosome
}

# Removes the individuals or loci that have a reason, and records them in the audit.
remove_rows <- function(counts, what, reasons, call) {
  kept <- is.na(reasons)
  if (all(kept)) {
    return(counts)
  }
  if (!any(kept)) {
    steps <- table(droplevels(reasons))
    steps <- paste0(format_count(c(steps)), " (", names(steps), ")")
    abort_fstbayes(c(
      "The filters leave no {what}.",
      x = "They remove {steps}."
    ), call = call)
  }
  names <- if (what == "locus") counts$loci$locus else counts$individuals$individual
  gone <- order(reasons, na.last = NA)
  counts$set_aside <- rbind(
    counts$set_aside, set_aside_rows(what, names[gone], as.character(reasons[gone]))
  )
  select_data(counts, if (what == "individual") kept, if (what == "locus") kept, call)
}
