# The sentences of a report's methods paragraph. Each is made from the result that it describes.

# Named by the words that cite them.
report_sources <- c(
  "Benjamini and Hochberg (1995)" = paste(
    "Benjamini Y, Hochberg Y (1995) Controlling the false discovery rate: a practical and powerful",
    "approach to multiple testing. Journal of the Royal Statistical Society B 57: 289-300."
  ),
  "Corander et al. (2003)" = paste(
    "Corander J, Waldmann P, Sillanp\u00e4\u00e4 MJ (2003) Bayesian analysis of genetic",
    "differentiation between populations. Genetics 163: 367-374."
  ),
  "Excoffier et al. (1992)" = paste(
    "Excoffier L, Smouse PE, Quattro JM (1992) Analysis of molecular variance inferred from metric",
    "distances among DNA haplotypes: application to human mitochondrial DNA restriction data.",
    "Genetics 131: 479-491."
  ),
  "Gabriel and Sokal (1969)" = paste(
    "Gabriel KR, Sokal RR (1969) A new statistical approach to geographic variation analysis.",
    "Systematic Zoology 18: 259-278."
  ),
  "Hivert et al. (2018)" = paste(
    "Hivert V, Leblois R, Petit EJ, Gautier M, Vitalis R (2018) Measuring genetic differentiation",
    "from Pool-seq data. Genetics 210: 315-330."
  ),
  "Hudson et al. (1992)" = paste(
    "Hudson RR, Slatkin M, Maddison WP (1992) Estimation of levels of gene flow from DNA sequence",
    "data. Genetics 132: 583-589."
  ),
  "Mantel (1967)" = paste(
    "Mantel N (1967) The detection of disease clustering and a generalized regression approach.",
    "Cancer Research 27: 209-220."
  ),
  "Rousset (1997)" = paste(
    "Rousset F (1997) Genetic differentiation and estimation of gene flow from F-statistics under",
    "isolation by distance. Genetics 145: 1219-1228."
  ),
  "Song et al. (2006)" = paste(
    "Song S, Dey DK, Holsinger KE (2006) Differentiation among populations with migration,",
    "mutation, and drift: implications for genetic inference. Evolution 60: 1-12."
  ),
  "Weir and Cockerham (1984)" = paste(
    "Weir BS, Cockerham CC (1984) Estimating F-statistics for the analysis of population",
    "structure. Evolution 38: 1358-1370."
  )
)

cited_sources <- function(sentences) {
  is_cited <- function(words) any(grepl(words, sentences, fixed = TRUE))
  unname(report_sources[vapply(names(report_sources), is_cited, NA)])
}

software_methods <- function(seed) {
  sprintf("The analyses were run with fstbayes %s in R %s, from seed %d.",
          format(utils::packageVersion("fstbayes")), format(getRversion()), seed)
}

data_methods <- function(counts) {
  gone <- take_rows(counts$set_aside,
                    counts$set_aside$what %in% c("individual", "population", "locus"))
  steps <- number_combinations(gone[c("what", "reason")])
  numbers <- Map(with_noun, tabulate(steps$code, length(steps$first)), gone$what[steps$first])
  removed <- sprintf("%s (%s)", unlist(numbers), gone$reason[steps$first])
  individuals <- nrow(counts$individuals)
  dominant <- sum(is_dominant(counts))
  c(
    if (length(removed)) paste0("Reading and filtering removed ", join_words(removed), "."),
    paste0(
      "The analyses used ", with_noun(nrow(counts$loci), "locus"),
      if (dominant) sprintf(" (%s dominant)", format_count(dominant)),
      " in ", if (length(individuals)) paste(with_noun(individuals, "individual"), "from "),
      with_noun(nrow(counts$strata), "population"),
      if (length(counts$pool_size)) {
        sprintf(", sequenced in pools of %s gene copies", format_span(counts$pool_size))
      },
      if (ncol(counts$strata) > 1) {
        paste(", with", paste(rev(names(counts$strata)), collapse = " nested in "))
      }, "."
    )
  )
}

checks_methods <- function(check) {
  individuals <- nrow(check$individuals) > 0
  sought <- c(
    "missing data", if (any(!is.na(check$loci$fis))) "unusual heterozygosity",
    if (individuals) "individuals that fit another population",
    if (nrow(check$pairs)) c("duplicates", "close relatives")
  )
  paste0("These data were checked for ", join_words(sought), ", and ",
         if (nrow(as.data.frame(check))) "what was flagged was kept." else "nothing was flagged.")
}

diversity_methods <- function(rarefied) {
  paste0("Expected heterozygosity was corrected for sample size, and allelic richness was ",
         "rarefied to ", rarefied, ".")
}

statistics_methods <- function(fit) {
  c(
    if ("fst" %in% fit$variables) {
      paste0(
        "F-statistics were estimated from the variance components of Weir and Cockerham (1984)",
        if (length(fit$counts$pool_size)) ", as Hivert et al. (2018) give them for pools",
        ", and their 95% credible intervals from the spread over ",
        if (isTRUE(fit$spread$linked)) {
          paste(with_noun(fit$spread$blocks, "block"), "of linked loci.")
        } else {
          "loci, which were taken as unlinked."
        }
      )
    },
    paste0(
      "The hierarchical model of Song et al. (2006) was fitted ",
      switch(fit$model,
        dirichlet = "in its extension to any number of alleles",
        beta = "to one allele of each locus, with a beta distribution at the root",
        reduced = "to one allele of each locus, with a uniform distribution at the root"
      ),
      if (fit$method == "quadrature") {
        ", with the frequencies at loci of two alleles integrated out by quadrature"
      } else {
        ", by Markov chain Monte Carlo"
      },
      sprintf(
        " (%s of %s draws from seed %d; largest R-hat %.3f, least effective sample size %s).",
        with_noun(ncol(fit$draws), "chain"), format_count(nrow(fit$draws)), fit$seed,
        floor(1000 * max(fit$diagnostics$rhat, na.rm = TRUE)) / 1000,
        format_count(floor(min(fit$diagnostics[c("ess_bulk", "ess_tail")], na.rm = TRUE)))
      )
    ),
    if (!fit$converged) "The chains did not converge.",
    if (fit$design$inbreeding == "unknown") {
      paste("Dominant markers cannot show inbreeding, so the F-statistics take it as 0, and the",
            "other analyses allow for its being unknown.")
    } else if (fit$design$f > 0) {
      sprintf("The inbreeding coefficient was taken as %g.", fit$design$f)
    }
  )
}

tests_methods <- function(tests, permutations) {
  tested <- !is.na(tests$p_value)
  c(
    paste("The variance was divided among the levels, locus by locus, by the analysis of molecular",
          "variance of Excoffier et al. (1992)."),
    if (any(tested)) {
      moves <- sprintf("at the level of %s by moving each %s", tests$level, tests$permuted)
      sprintf("Differentiation was tested with up to %s permutations, %s.",
              format_count(permutations), join_words(moves[tested]))
    }
  )
}

pairs_methods <- paste(
  "Pairwise F_ST is that of Hudson et al. (1992). Each pair had an F test, with the correction",
  "of Benjamini and Hochberg (1995) over all pairs."
)

groups_methods <- function(groups) {
  paste0(
    "Partitions of the samples into populations were compared as by Corander et al. (2003), but ",
    "under a model in which the groups drift from a common root, ",
    switch(groups$method,
      exact = "by summing over all partitions.", mcmc = "by Markov chain Monte Carlo.",
      anneal = "by annealing."
    ),
    if (isFALSE(groups$converged)) " Those chains did not converge."
  )
}

outliers_methods <- function(fdr, called) {
  paste0(
    "Outlier loci were sought with a mixture model that learns the neutral covariance among ",
    "populations, at a false discovery rate of ", 100 * fdr, "%.",
    if (called) " They were kept in the other analyses, unless stated."
  )
}

distance_methods <- function(line) {
  paste(
    "Isolation by distance was measured as by Rousset (1997), from the regression of",
    "F_ST / (1 - F_ST) on the logarithm of distance, with the test of Mantel (1967) and",
    format_count(line$permutations), "permutations."
  )
}

migration_methods <- function(flows, outliers) {
  mutation <- c(infinite_sites = "infinite-sites", stepwise = "stepwise",
                infinite_alleles = "infinite-alleles")[[flows$mutation]]
  paste0(
    "Migration was fitted between the neighbours in the graph of Gabriel and Sokal (1969), from ",
    "the equilibrium moments of Song et al. (2006) under ", mutation, " mutation",
    if (outliers) paste(", without the", with_noun(outliers, "outlier")), ".",
    if (is_misfit(flows)) " The data depart from that equilibrium, so the rates are descriptive."
  )
}
