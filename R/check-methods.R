# Printing and listing the result of check_data().

# What each problem is called in a sentence, after its count.
problem_phrases <- c(
  "high heterozygosity" = "with too many heterozygous calls (contaminated, or hybrid?)",
  "low heterozygosity" = "with too few heterozygous calls (allelic dropout, or inbred?)",
  "fits another population" = "with a far better fit elsewhere (mislabelled, or migrant?)",
  "missing by population" = "missing in some populations far more than in others",
  "heterozygote excess" = "with an excess of heterozygotes (paralogs?)",
  "heterozygote deficit" = "with a deficit of heterozygotes (null alleles?)",
  "Hardy-Weinberg" = "out of Hardy-Weinberg proportions in some population",
  "duplicate or clone" = "with the same genotype (duplicates, or clones)",
  "close relatives" = "of close relatives"
)

table_nouns <- c(individuals = "individual", loci = "locus", pairs = "pair")

#' @export
as.data.frame.data_check <- function(x, ...) {
  check_table_dots(...)
  flagged <- lapply(x[names(table_nouns)], function(table) take_rows(table, !is.na(table$problem)))
  plain_table(list(
    what = rep(table_nouns, vapply(flagged, nrow, 0L)),
    name = c(flagged$individuals$individual, flagged$loci$locus,
             paste(flagged$pairs$first, flagged$pairs$second, sep = " & ")),
    problem = unlist(lapply(flagged, `[[`, "problem"), use.names = FALSE)
  ))
}

#' @export
summary.data_check <- function(object, ...) {
  check_no_dots(...)
  count <- function(table, problems) tabulate(match(table$problem, problems), length(problems))
  plain_table(list(
    what = rep(table_nouns, lengths(known_problems)), problem = unlist(known_problems),
    flagged = unlist(Map(count, object[names(known_problems)], known_problems))
  ))
}

#' @export
print.data_check <- function(x, ...) {
  start_print(...)
  details <- x$details
  checked <- c(if (details$with_calls) with_noun(nrow(x$individuals), "individual"),
               with_noun(nrow(x$loci), "locus"))
  flagged <- as.data.frame(x)
  found <- summary(x)
  found <- take_rows(found, found$flagged > 0)
  write_wrapped(paste0(
    "Check of ", paste(checked, collapse = " and "),
    if (!details$with_calls && all(is.na(x$loci$fis))) " for missing data",
    if (!nrow(found)) ": nothing needs attention."
  ))
  for (row in seq_len(nrow(found))) {
    what <- found$what[row]
    problem <- found$problem[row]
    phrase <- if (problem == "missing") {
      paste0("with over ", 100 * details$limits[[paste0(what, "_missing")]], "% missing")
    } else {
      problem_phrases[[problem]]
    }
    names <- flagged$name[flagged$what == what & flagged$problem == problem]
    write_wrapped(paste0(
      "* ", with_noun(length(names), what), " ", phrase, ": ", some_names(names, 3), ".",
      chance_note(x, problem, length(names))
    ))
  }
  write_wrapped(check_notes(x))
  by_chance <- vapply(found$problem, is_within_chance, NA, check = x)
  if (!all(by_chance)) {
    cat("Nothing was removed. To remove",
        if (any(by_chance)) "those that chance cannot explain:\n" else "all of these:\n")
    details$raised <- setdiff(details$raised, found$problem[by_chance])
    writeLines(filter_call(take_rows(found, !by_chance), details))
  }
  invisible(x)
}

# Whether chance may explain every row that has a problem.
is_within_chance <- function(problem, check) {
  problem %in% check$details$within_chance ||
    (problem == "close relatives" && all(check$pairs$lod[check$pairs$problem %in% problem] < 3))
}

chance_note <- function(check, problem, flagged) {
  by_chance <- round(check$details$by_chance)
  weak <- sum(check$pairs$lod[check$pairs$problem %in% problem] < 3)
  if (problem %in% heterozygote_problems && by_chance >= flagged / 5) {
    paste0(" Chance alone flags up to about ", format_count(by_chance), ".")
  } else if (problem == "close relatives" && weak) {
    paste0(" With so few loci, chance may explain the ", format_count(weak), " with lod below 3.")
  }
}

check_notes <- function(check) {
  details <- check$details
  clones <- stats::na.omit(check$individuals$clone)
  c(
    if (length(clones)) {
      paste0("The identical pairs make ", with_noun(length(unique(clones)), "clone"), " of ",
             format_count(length(clones)), " individuals in all.")
    },
    if (!details$with_calls) {
      paste0(
        "Individuals and pairs were not checked",
        if (all(is.na(check$loci$fis))) ", nor heterozygotes", ": that needs the genotypes."
      )
    } else if (!details$with_pairs) {
      "Pairs were not compared."
    }
  )
}

# The lines of the call that removes the problems `found`.
filter_call <- function(found, details) {
  sparse <- found$what[found$problem == "missing"]
  limits <- details$limits[paste0(sparse, "_missing", recycle0 = TRUE)]
  others <- setdiff(details$raised, "duplicate or clone")
  problems <- encodeString(others, quote = "\"")
  if (length(problems) > 1) {
    problems <- paste0("c(", paste(problems, collapse = ",\n               "), ")")
  }
  arguments <- c(
    deparse1(details$name, backtick = TRUE),
    paste("strata =", details$strata, recycle0 = TRUE),
    paste(names(limits), "=", vapply(limits, deparse1, ""), recycle0 = TRUE),
    if ("duplicate or clone" %in% found$problem) "one_per_clone = TRUE",
    paste("problems =", problems, recycle0 = TRUE)
  )
  c("filter_data(", paste0("  ", arguments, rep(c(",", ""), c(length(arguments) - 1, 1))), ")")
}
