# What R gives the core's engine for the hierarchical model, and what it takes back.

chain_control <- function(ess, chains, max_draws, seed, threads, call) {
  check_number(ess, 10, 1e6, call = call)
  check_number(chains, 1, 64, whole = TRUE, call = call)
  max_draws <- max_draws %||% ceiling(max(2e4, 50 * ess / chains))
  check_number(max_draws, 20, 5e7 / chains, whole = TRUE, call = call)
  list(
    ess = ess, chains = chains, max_draws = max_draws, seed = resolve_seed(seed, call),
    threads = resolve_threads(threads, call)
  )
}

# `choices` holds arguments of `fit_fst()`. These settings are the same for every shard of loci.
engine_settings <- function(counts, choices) {
  c(
    choices[c("model", "method", "inbreeding", "robust")],
    list(hierarchy = hierarchy_of(counts), levels = names(counts$strata))
  )
}

locus_settings <- function(counts, choices, call) {
  list(
    linkage = linkage_of(counts, choices$blocks, call), polyploid = has_polyploids(counts),
    focal_columns = if (choices$model != "dirichlet") {
      focal_alleles(counts, choices$focal, call)$column
    }
  )
}

# `found` is what the core returned. The fit keeps `counts` only if they have their tables.
new_fst_fit <- function(found, counts, choices, control) {
  hierarchy <- hierarchy_of(counts)
  # A level that does not split its parent's units shares the parent's tier; the root's is 0.
  tier <- cumsum(diff(c(1, apply(hierarchy, 2, max))) > 0)
  design <- list(
    tier = tier,
    hierarchy = hierarchy[, tier > 0 & !duplicated(tier, fromLast = TRUE), drop = FALSE],
    inbreeding = found$inbreeding, f = choices$inbreeding %||% 0
  )
  # A level may itself be called "total".
  variables <- make.unique(found$names)
  fit <- list(
    format = 2L, model = choices$model, design = design, focal = choices$focal,
    blocks = choices$blocks, asked_method = choices$method,
    counts = if (!is.null(counts[["counts"]])) counts,
    strata = counts$strata, ploidy = counts$ploidy,
    loci = rlang::set_names(found$loci, c("all", "modelled", "two_allele", "collapsed")),
    moments = moment_estimates(found$moments, names(tier), "fis" %in% variables),
    problems = if (!is.null(counts[["counts"]])) grave_problems(counts),
    spread = found$spread, variables = variables, parameters = found$posterior$parameters
  )
  posterior <- posterior_from_core(found$posterior, variables, control)
  structure(c(fit, posterior, control[c("ess", "seed")]), class = "fstbayes_fst")
}

# The draws of the variables that the data inform, and the record of how they were made.
posterior_from_core <- function(found, variables, control) {
  informed <- !is.na(found$variables[1, ])
  shape <- c(nrow(found$variables) / control$chains, control$chains, sum(informed))
  diagnostics <- lapply(found$diagnostics, function(values) replace(values, is.nan(values), NA))
  posterior <- list(
    method = if (found$integrated) "quadrature" else "mcmc", quadrature = found$accuracy,
    widening = if (length(found$widening)) {
      list(factors = rlang::set_names(found$widening, variables))
    },
    draws = array(
      found$variables[, informed], shape,
      list(iteration = NULL, chain = NULL, variable = variables[informed])
    ),
    diagnostics = plain_table(take_rows(c(list(variable = variables), diagnostics), informed)),
    converged = found$converged
  )
  if (!posterior$converged) {
    lines <- c("{convergence_note(posterior, control$ess)}", i = "Raise {.arg max_draws}.")
    warn_fstbayes(lines, "convergence")
  }
  posterior
}

convergence_note <- function(fit, ess) {
  least <- min(fit$diagnostics$ess_bulk, fit$diagnostics$ess_tail, na.rm = TRUE)
  figures <- sprintf(
    "%s of %s draws, largest R-hat %.3f, least effective sample size %s",
    with_noun(ncol(fit$draws), "chain"), format_count(nrow(fit$draws)),
    floor(1000 * max(fit$diagnostics$rhat, na.rm = TRUE)) / 1000, format_count(floor(least))
  )
  if (fit$converged) {
    return(paste0("Converged: ", figures, "."))
  }
  sprintf(
    "NOT CONVERGED at the cap on draws: %s (wanted: below %.2f, and at least %s). %s",
    figures, rhat_limit, format_count(ess), "Do not report these numbers."
  )
}

# What became of the two-allele loci, where quadrature was tried.
quadrature_note <- function(posterior) {
  accuracy <- posterior[["quadrature"]]
  if (is.null(accuracy)) {
    return(NULL)
  }
  if (posterior$method == "mcmc") {
    return("Quadrature would not be accurate enough on these data, so every locus was sampled.")
  }
  sprintf(
    "Loci of two alleles were integrated out on %d nodes, with an error of at most %.2f SD.",
    accuracy$nodes, ceiling(100 * (accuracy$grid + accuracy$shape)) / 100
  )
}
