# The parts of a report. Each `make(study)` gives its `items` for the page and its sentences for the
# `methods`. The `outliers` that one finds are in the study of the later ones.

counts_of_study <- function(study) {
  check_in_memory(study$fit, study$call)
  migrate_counts(study$fit$counts)
}

# The stated inbreeding, for the analyses that take one where there are no genotypes.
stated_inbreeding <- function(fit) {
  if (fit$design$f > 0 && is.null(fit$counts$genotypes)) fit$design$f
}

interval_headings <- c(lower = "2.5%", upper = "97.5%")

heat_map_height <- function(counts) {
  min(3 + 0.25 * nrow(counts$strata), 6.5)
}

report_data <- function(study) {
  counts <- counts_of_study(study)
  gone <- counts$set_aside
  gone <- take_rows(gone, order(match(gone$what, c("population", "individual", "locus"))))
  list(
    items = list(
      printed_item(counts),
      if (nrow(gone)) {
        table_item(gone, "set-aside", "What reading and filtering set aside.",
                   c(what = "What", name = "Name", reason = "Reason"), 10)
      }
    ),
    methods = data_methods(counts)
  )
}

report_checks <- function(study) {
  x <- counts_of_study(study)
  check <- tryCatch(
    check_data(x, threads = study$threads),
    fstbayes_error_limit = function(error) check_data(x, pairs = FALSE, threads = study$threads)
  )
  flagged <- as.data.frame(check)
  list(
    items = list(
      printed_item(check),
      figure_item(plot(check), "Checks of the data. Coloured points were flagged.", 3.5),
      if (nrow(flagged)) {
        table_item(flagged, "flagged", "What was flagged, and not removed.",
                   c(what = "What", name = "Name", problem = "Problem"), 10)
      }
    ),
    methods = checks_methods(check)
  )
}

report_diversity <- function(study) {
  counts <- counts_of_study(study)
  diversity <- population_diversity(counts, blocks = study$blocks, threads = study$threads)
  table <- as.data.frame(diversity)
  headings <- c(
    rlang::set_names(names(counts$strata), names(table)[seq_along(counts$strata)]),
    individuals = "Individuals", ho = "H_O", he = "H_E", fis = "F_IS",
    allelic_richness = "Allelic richness", private_alleles = "Private alleles"
  )
  rarefied <- paste(format_count(details_of(diversity)$rarefy),
                    if (length(counts$pool_size)) "reads" else "gene copies")
  caption <- c(
    "Diversity of each population. H_E is the unbiased expected heterozygosity.",
    if (!all(is.na(table$ho))) "H_O is the observed one.",
    sprintf("Richness is rarefied to %s. The CSV file has 95%% intervals too.", rarefied)
  )
  list(
    items = list(
      table_item(table, "diversity", caption, headings),
      figure_item(plot(diversity), "Diversity of each population, with 95% intervals.",
                  min(2 + 0.13 * nrow(table), 14))
    ),
    methods = diversity_methods(rarefied)
  )
}

report_statistics <- function(study) {
  fit <- study$fit
  table <- summary(fit)
  meanings <- variable_meanings(fit)
  leading <- table[table$variable %in% names(meanings), ]
  figures <- estimate_format(table[1, ])
  table$meaning <- unname(meanings[table$variable])
  table <- table[order(is.na(table$meaning)), ]
  caption <- c(
    "Posterior means with 95% credible intervals.",
    if (fit$variables[1] == "fst") {
      "The F-statistics are the ones to report. The other rows are the model's parameters."
    }
  )
  list(
    items = list(
      if (!fit$converged) text_item(convergence_note(fit, fit$ess), "warning"),
      text_item(fit[["problems"]], "warning"),
      text_item(c(headline(leading, 0.95, figures), fit_caveats(fit, table))),
      table_item(table, "f-statistics", caption,
                 c(variable = "Variable", meaning = "Meaning", mean = "Mean", interval_headings),
                 nrow(leading)),
      figure_item(plot(fit), "Posterior densities of the leading estimates.")
    ),
    methods = statistics_methods(fit)
  )
}

report_tests <- function(study) {
  permutations <- 999
  tests <- test_differentiation(counts_of_study(study), permutations = permutations,
                                seed = study$seed, threads = study$threads)
  headings <- c(source = "Source", df = "df", sum_squares = "Sum of squares", variance = "Variance",
                percent = "%", phi = "\u03a6", p_value = "p")
  caveats <- c(
    sprintf("Differentiation by %s cannot be tested without the individuals' genotypes.",
            tests$level)[is.na(tests$smallest_p)],
    sprintf("There are too few units to test differentiation by %s: p cannot be below %.2g.",
            tests$level, tests$smallest_p)[which(tests$smallest_p >= 0.05)]
  )
  list(
    items = list(
      table_item(summary(tests), "amova", c(
        "Analysis of molecular variance, with permutation tests.",
        "The total's \u03a6 is the overall F_ST."
      ), headings),
      text_item(caveats)
    ),
    methods = tests_methods(tests, permutations)
  )
}

report_pairs <- function(study) {
  pairs <- pairwise_fst(study$fit, threads = study$threads)
  table <- as.data.frame(pairs)
  headings <- c(first = "First", second = "Second", estimate = "F_ST", interval_headings,
                p_value = "p", q_value = "q")
  list(
    items = list(
      text_item(sprintf("At a false discovery rate of 5%%, the data tell apart %s of %s.",
                        format_count(sum(table$q_value <= 0.05, na.rm = TRUE)),
                        with_noun(nrow(table), "pair"))),
      figure_item(plot(pairs), "Hudson's F_ST between populations.", heat_map_height(study$fit)),
      table_item(table[order(-table$estimate), ], "pairs",
                 "Pairs of populations, the most different first.", headings, 15)
    ),
    methods = pairs_methods
  )
}

report_groups <- function(study) {
  counts <- counts_of_study(study)
  groups <- fit_partition(
    counts, inbreeding = if (!all(is_dominant(counts))) stated_inbreeding(study$fit),
    blocks = study$blocks, seed = study$seed, threads = study$threads
  )
  best <- best_partition(groups)
  table <- data.frame(population = names(best), group = unname(best))
  list(
    items = list(
      printed_item(groups),
      if (groups$method != "anneal") {
        figure_item(plot(groups), "The probability that two samples are from one population.",
                    heat_map_height(counts))
      },
      table_item(table[order(-tabulate(best)[best], best), ], "groups",
                 "The most probable partition, the largest groups first.",
                 c(population = "Population", group = "Group"), 15)
    ),
    methods = groups_methods(groups)
  )
}

report_outliers <- function(study) {
  fdr <- 0.1
  loci <- locus_fst(study$fit, threads = study$threads)
  table <- as.data.frame(loci)
  called <- table$direction[table$q_value < fdr]
  artefacts <- table$locus[table$q_value < fdr & table[["artefact"]]]
  headings <- c(locus = "Locus", mean = "F_ST", interval_headings, direction = "Direction",
                probability = "Probability", q_value = "q")
  list(
    items = list(
      text_item(c(
        sprintf("Outliers at q < %g among %s: %s high and %s low.", fdr,
                with_noun(nrow(table), "locus"), format_count(sum(called == "high")),
                format_count(sum(called == "low"))),
        if (length(artefacts)) {
          sprintf("Too many heterozygotes suggest that these are artefacts, such as paralogs: %s.",
                  some_names(artefacts))
        }
      )),
      figure_item(plot(loci, fdr = fdr), "Each locus's F_ST against its heterozygosity."),
      if (length(called) && length(table[["position"]])) {
        figure_item(plot(loci, "genome", fdr = fdr), "The q-values along the genome.", 3)
      },
      table_item(table[order(table$q_value, -table$probability), ], "loci",
                 "Loci, the likeliest outliers first.", headings, min(max(length(called), 5), 30))
    ),
    methods = outliers_methods(fdr, length(called)),
    outliers = table$locus[table$q_value < fdr]
  )
}

check_has_coordinates <- function(study) {
  if (is.null(population_places(counts_of_study(study), study$coordinates, TRUE, study$call))) {
    abort_fstbayes("The populations have no coordinates.", call = NULL)
  }
}

report_distance <- function(study) {
  check_has_coordinates(study)
  line <- isolation_by_distance(
    counts_of_study(study), study$coordinates, inbreeding = stated_inbreeding(study$fit),
    blocks = study$blocks, seed = study$seed, threads = study$threads
  )
  table <- as.data.frame(line)
  distance <- paste0("Distance", sprintf(" (%s)", line$unit))
  list(
    items = list(
      printed_item(line),
      figure_item(plot(line), "Differentiation of each pair against its distance, with the line."),
      table_item(table[order(table$distance), ], "distances", "Pairs, the nearest first.",
                 c(first = "First", second = "Second", distance = distance, fst = "F_ST"), 6)
    ),
    methods = distance_methods(line)
  )
}

report_migration <- function(study) {
  check_has_coordinates(study)
  counts <- counts_of_study(study)
  if (length(study$outliers)) counts <- counts[, !counts$loci$locus %in% study$outliers]
  flows <- fit_migration(
    counts, coordinates = study$coordinates, blocks = study$blocks,
    inbreeding = stated_inbreeding(study$fit), seed = study$seed, threads = study$threads
  )
  table <- summary(flows)
  headings <- c(from = "From", to = "To", mean = "Nm", interval_headings, barrier = "Barrier")
  list(
    items = list(
      figure_item(plot(flows), "Migration between neighbours, and the populations' relative sizes.",
                  5),
      table_item(table[order(-table$barrier), ], "migration", c(
        "The migrants that a population receives in a generation, with 95% intervals, and the",
        "probability that the link is a barrier. The likeliest barriers come first."
      ), headings, 16),
      figure_item(plot(flows, "check"), "Observed F_ST against that of the fitted migration.")
    ),
    methods = migration_methods(flows, length(study$outliers))
  )
}

report_parts <- list(
  data = list(title = "The data", make = report_data),
  checks = list(title = "Checks of the data", make = report_checks),
  diversity = list(title = "Diversity", make = report_diversity),
  statistics = list(title = "F-statistics", make = report_statistics),
  tests = list(title = "Tests of differentiation", make = report_tests),
  pairs = list(title = "Pairs of populations", make = report_pairs),
  groups = list(title = "Groups of populations", make = report_groups),
  outliers = list(title = "Outlier loci", make = report_outliers),
  distance = list(title = "Isolation by distance", make = report_distance),
  migration = list(title = "Migration", make = report_migration)
)
